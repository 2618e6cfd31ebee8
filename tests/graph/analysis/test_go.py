import pytest

from tests.graph.analysis.linked import Linked

SHOP = """
package shop

import "fmt"

// Limit is the most items.
const Limit = 3

type (
	Cents int
	Items []*Item
	Line  = Item
)

type Pricer interface {
	Price(count int) (Cents, error)
}

// Item is sold.
type Item struct {
	Name, Code string
	_          int
}

func (i *Item) Price(count int) (Cents, error) { return Cents(count * Limit), nil }

func New() *Item { fmt.Println(); return &Item{Name: "a"} }
"""
TYPES = """
package p
type A struct{ next *B }
type B struct{}
func (A) Run() {}
func (*B) Run() {}
"""


def test_symbols():
    linked = Linked({"shop.go": SHOP, "shop_test.go": "package shop\nfunc TestNew() { New() }"})
    assert linked.kinds("shop.go") == {
        **dict.fromkeys(["Limit", "Item.Name", "Item.Code"], "variable"),
        **dict.fromkeys(["Cents", "Items", "Line"], "type"),
        **dict.fromkeys(["Pricer.Price", "Item.Price"], "method"),
        "Pricer": "interface",
        "Item": "class",
        "New": "function",
    }
    symbols = {each.name: each for outline in linked.outlines.values() for each in outline.symbols}
    assert (symbols["Item"].doc, symbols["Limit"].doc) == ("Item is sold.", "Limit is the most items.")
    assert symbols["Item.Price"].signature == "func (i *Item) Price(count int) (Cents, error)"
    assert [name for name, each in symbols.items() if name and each.is_test] == ["TestNew"]
    assert linked.calls == {"New -> Item", "TestNew -> New"}
    assert linked.references == {
        *("Items -> Item", "Line -> Item", "Pricer.Price -> Cents", "New -> Item", "New -> Item.Name"),
        *("Item.Price -> Item", "Item.Price -> Cents", "Item.Price -> Limit"),
    }


def test_imports_across_modules():
    linked = Linked(
        {
            "go.mod": '\ufeffmodule "x.io/app/v2" // a\r\nreplace (\r\n\ty.io/old v1.0.0 => ./fork\r\n)\r\n',
            "tools/go.mod": "module (\n\tx.io/tools\n)",
            "fork/go.mod": "module z.io/fork",
            "root.go": "package app\nfunc Root() {}",
            "go-db/a.go": 'package store\nimport "x.io/tools/log"\nfunc Open() { log.Print() }',
            "go-db/b.go": "package store\nfunc Close() {}",
            "errors/errors.go": "package errors\nfunc New() {}\nfunc Wrap() {}",
            "tools/log/a.go": "package log\nfunc Other() {}",
            "tools/log/log.go": "package log\nfunc Print() {}",
            "fork/sub/x.go": "package sub\nfunc Forked() {}",
            "side/x.go": "package side",
            "cmd/main.go": """
                package main
                import (
                    "errors"
                    "x.io/app/v2"
                    "x.io/app/v2/go-db"
                    ours "x.io/app/v2/errors"
                    _ "x.io/app/v2/side"
                    . "x.io/tools/log"
                    "y.io/old/sub"
                )
                func main() { app.Root(); store.Close(); errors.New(); ours.Wrap(); Other(); sub.Forked() }
            """,
        }
    )
    assert linked.called_by("main") == {"Root", "Close", "Wrap", "Other", "Forked"}
    assert linked.called_by("Open") == {"Print"}
    imported = ["root.go", "go-db/a.go", "errors/errors.go", "side/x.go", "tools/log/log.go", "fork/sub/x.go"]
    assert linked.imports == {"go-db/a.go -> tools/log/log.go", *(f"cmd/main.go -> {p}" for p in imported)}


@pytest.mark.parametrize(
    ("body", "rest"),
    [
        ("_, _, b := three(); b.Run()", "func three() (x, y A, z *B)"),
        ("b := one(); b.Run()", "func one() (b *B)"),
        ("a, b := A{}, new(B); b.Run(); _ = a", ""),
        ("for _, b := range make([]*B, 1) { b.Run() }", ""),
        ("for b, _ := range m { b.Run() }", "var m map[*B]A"),
        ("for b := range c { b.Run() }", "var c chan B"),
        ("for _, b := range l { b.Run() }", "type L []B\nvar l L"),
        ("for _, b := range all() { b.Run() }", "func all() iter.Seq2[A, B]"),
        ("for _, t := range []struct{ b B }{{}} { t.b.Run() }", ""),
        ("if b, ok := m[1]; ok { b.Run() }", "var m = map[int]B{}"),
        ("b, ok := v.(*B); b.Run()", "var v any"),
        ("select { case b, ok := <-c: b.Run() }", "var c chan *B"),
        ("switch x := v.(type) {\ncase *A:\ncase *B:\nx.Run()\ndefault:\n}", "var v any"),
        ("var a A; { a := a.next; a.Run() }", ""),
        ("b.Run(); b := 1", "var b B"),
        ("first([]B{}).Run()", "func first[T any](all []T) T"),
        ("get[B]().Run()", "func get[T any]() T"),
        ("box.Get().Run()", "type Box[T any] struct{}\nfunc (b *Box[T]) Get() T\nvar box Box[B]"),
        ("maker().Run()", "type Maker func() *B\nvar maker Maker"),
        ("var c C; c.Run()", "type C = B"),
        ("var c C; c.Run()", "type C struct{ Deep; *B }\ntype Deep struct{ A }"),
        ("var c C; c.B.Run()", "type C struct{ A; *B }"),
        ("go func(all ...B) { all[1:][0].Run() }()", ""),
    ],
)
def test_receivers(body, rest):
    linked = Linked({"a.go": TYPES, "b.go": f'package p\nimport "iter"\n{rest}\nfunc use() {{\n{body}\n}}\n'})
    assert {call for call in linked.called_by("use") if ".Run" in call} == {"B.Run"}


def test_a_variable_may_have_the_name_of_its_package():
    linked = Linked(
        {
            "go.mod": "module m",
            "p/a.go": TYPES,
            "b.go": """
                package b
                import "m/p"
                func one(p *p.A) { p.Run() }
                func two() { var p p.B; p.Run() }
            """,
        }
    )
    assert linked.calls == {"one -> A.Run", "two -> B.Run"}


def test_constants_repeat_their_type():
    source = "package p\ntype K int\nfunc (K) Name() {}\nconst (\nA K = iota\nB\n)\nfunc f() { B.Name() }"
    assert Linked({"a.go": source}).calls == {"f -> K.Name"}


def test_interfaces_are_implemented_without_saying_so():
    linked = Linked(
        {
            "go.mod": "module m",
            "api/api.go": """
                package api
                import "io"
                type Getter interface { Get(key string) (int, error) }
                type Store interface { Getter; Put(string, func(int)) }
                type Log interface { io.Writer; Sync() }
                type sealed interface { mark() }
                type Source[T any] interface { Next() T }
                func Use(s Store) { s.Get("") }
            """,
            "db/types.go": "package db\ntype Base struct{}\ntype Disk struct{ *Base }\ntype Odd int",
            "db/methods.go": """
                package db
                func (*Base) Put(name string, done func(n int)) {}
                func (Disk) Get(string) (n int, err error) { return }
                func (Disk) Next() Odd
                func (Odd) Get(key int) (int, error)
                func (Odd) Put(key string, done func(int))
                func (Odd) Sync()
                func (Odd) mark()
            """,
        }
    )
    assert linked.calls == {"Use -> Getter.Get"}
    assert linked.inherits == {"Store -> Getter", "Disk -> Base"}
    assert linked.overrides == {
        "Disk.Get -> Getter.Get (likely)",
        "Base.Put -> Store.Put (likely)",
        "Disk.Next -> Source.Next (likely)",
    }


def test_files_for_other_builds_and_test_packages():
    linked = Linked(
        {
            "a_linux.go": "package p\nfunc open() {}\nfunc linux() { open() }",
            "a_windows.go": "package p\nfunc open() {}",
            "b.go": "package p\nfunc help() {}",
            "b_test.go": "package p_test\nfunc help() {}",
            "c.go": "package p\nfunc use() { open(); help() }",
        }
    )
    assert linked.calls == {
        *("linux -> a_linux.go:open", "use -> b.go:help"),
        *("use -> a_linux.go:open (likely)", "use -> a_windows.go:open (likely)"),
    }
