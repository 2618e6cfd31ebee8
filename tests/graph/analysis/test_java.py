import pytest

from tests.graph.analysis.linked import Linked

SHOP = """
package shop;

/** Holds items. */
@Entity
public class Cart extends Base implements Priced {
    static final int LIMIT = 3;
    private int total;
    private final Runnable reset = () -> clear();

    Cart() { this(LIMIT); }
    Cart(int total) { super(); this.total = total; }

    @Override
    public int total() { return total; }
    void clear() { int total = total(); }

    record Line(Cart cart) { Line { cart.clear(); } }
    enum Kind {
        PLAIN(1),
        GIFT(2) { int fee() { return 1; } };
        Kind(int code) {}
        int fee() { return 0; }
    }
}

class Base {}
interface Priced { int total(); }
@interface Entity {}
"""
TYPES = """
package p;
class A { void run() {} B next() { return null; } }
class B { void run() {} }
"""


def test_symbols():
    tests = "package shop; class CartTest { void totals() { new Cart().total(); } }"
    linked = Linked({"src/main/java/shop/Cart.java": SHOP, "src/test/java/shop/CartTest.java": tests})
    assert linked.kinds("src/main/java/shop/Cart.java") == {
        **dict.fromkeys(["Cart", "Cart.Line", "Cart.Kind", "Cart.Kind.GIFT", "Base"], "class"),
        **dict.fromkeys(["Priced", "Entity"], "interface"),
        **dict.fromkeys(["Cart.LIMIT", "Cart.reset", "Cart.Kind.PLAIN"], "variable"),
        **dict.fromkeys(
            ["Cart.Cart", "Cart.total", "Cart.clear", "Priced.total", "Cart.Line.cart"], "method"
        ),
        **dict.fromkeys(
            ["Cart.Line.Line", "Cart.Kind.Kind", "Cart.Kind.fee", "Cart.Kind.GIFT.fee"], "method"
        ),
    }
    symbols = {each.name: each for outline in linked.outlines.values() for each in outline.symbols}
    assert symbols["Cart"].doc == "Holds items."
    assert symbols["Cart.total"].signature == "public int total()"
    assert [name for name, each in symbols.items() if name and each.is_test] == [
        "CartTest",
        "CartTest.totals",
    ]
    assert linked.calls == {
        *(
            "Cart.Cart -> Cart.Cart",
            "Cart.Cart -> Base",
            "Cart.reset -> Cart.clear",
            "Cart.clear -> Cart.total",
        ),
        *("Cart.Line.Line -> Cart.clear", "Cart.Kind.PLAIN -> Cart.Kind.Kind"),
        *("CartTest.totals -> Cart", "CartTest.totals -> Cart.total"),
    }
    assert linked.inherits == {"Cart -> Base", "Cart -> Priced", "Cart.Kind.GIFT -> Cart.Kind"}
    assert linked.overrides == {"Cart.total -> Priced.total", "Cart.Kind.GIFT.fee -> Cart.Kind.fee"}
    assert linked.references == {
        *("Cart -> Entity", "Cart.Cart -> Cart.LIMIT", "Cart.Line.cart -> Cart"),
        "Cart.Kind.GIFT -> Cart.Kind.Kind",
    }


def test_imports():
    linked = Linked(
        {
            "lib/Util.java": """
                package org.lib;
                public class Util { static void one() {} static class In { static void deep() {} } }
            """,
            "lib/More.java": "package org.lib; public class More { static int MAX; static void two() {} }",
            "lib/Same.java": "package org.lib; public class Same { static void go() {} }",
            "other/Far.java": "package org.lib; public class Far { static void three() {} }",
            "x/Full.java": "package org.x; public class Full { static void four() {} void five() {} }",
            "app/Same.java": "package app; class Same { static void go() {} }",
            "app/Main.java": """
                package app;
                import java.util.*;
                import org.lib.*;
                import org.lib.Util.In;
                import static org.lib.Util.one;
                import static org.lib.More.*;
                class Main {
                    void main(org.x.Full full) {
                        one(); two(MAX); two(); In.deep(); Far.three();
                        Same.go(); org.x.Full.four(); full.five();
                    }
                }
            """,
        }
    )
    assert linked.called_by("Main.main") == {
        *(
            "Util.one",
            "More.two",
            "Util.In.deep",
            "Far.three",
            "app/Same.java:Same.go",
            "Full.four",
            "Full.five",
        )
    }
    assert linked.imports == {f"app/Main.java -> {name}" for name in ("Util", "Util.In", "Util.one", "More")}
    assert "Main.main -> More.MAX" in linked.references


@pytest.mark.parametrize(
    ("body", "members"),
    [
        ("var b = new A().next(); b.run();", ""),
        ("for (var b : all) b.run();", "List<? extends B> all;"),
        ("for (var e : m.entrySet()) e.getValue().run();", "Map<A, B> m;"),
        ("all[0].run();", "B[] all;"),
        ("all.stream().filter(a -> true).forEach(a -> a.next().run());", "Set<A> all;"),
        ("all.stream().map(A::next).findFirst().get().run();", "List<A> all;"),
        ("all.stream().collect(Collectors.toList()).get(0).run();", "List<B> all;"),
        ("Stream.of(all).forEach(b -> b.run());", "B[] all;"),
        ("m.forEach((a, b) -> b.run());", "HashMap<A, B> m;"),
        ("visit(b -> b.run());", "interface V<T> { void on(T t); } void visit(V<B> v) {}"),
        ("Consumer<B> c = b -> b.run();", ""),
        ("if (o instanceof A x) {} if (o instanceof B x) x.run();", "Object o;"),
        ("switch (o) { case A x -> {} case B x -> x.run(); }", "Object o;"),
        ("((B) o).run();", "A o;"),
        ("try (var b = new B()) { b.run(); }", ""),
        ("x.run(); A x = null;", "B x;"),
        ("get(B.class).run();", "<T> T get(Class<T> type) {}"),
        ("box.get().run();", "class Box<T> { T get() {} } class Sub extends Box<B> {} Sub box;"),
        ("pair.right().run();", "record Pair(A left, B right) {} Pair pair;"),
        ("new B() { void go() { run(); } };", "void run() {}"),
        ("A x; class Local { B x; void go() { x.run(); } }", ""),
        ("new Thread() { void go() { Use.this.b.run(); } };", "B b;"),
        ("of(new A()).run();", "A of(B b) {} B of(A a) {}"),
        ("of(1L + n).run(); of(n).run();", "long n; B of(long a) {} A of(int a) {}"),
        ("E.values()[0].b.run();", "enum E { X; B b; }"),
    ],
)
def test_receivers(body, members):
    use = f"package p; import java.util.*; class Use {{ {members}\nvoid use() {{ {body} }} }}"
    linked = Linked({"p/A.java": TYPES, "p/Use.java": use})
    inside = [call.partition(" -> ")[2] for call in linked.calls if call.startswith("Use.use")]
    assert {call for call in inside if ".run" in call} == {"B.run"}


def test_what_a_lambda_gives_is_likely():
    use = "package p; class Use { void use(Stream<A> all) { all.map(a -> a.next()).forEach(b -> b.run()); } }"
    assert Linked({"p/A.java": TYPES, "p/Use.java": use}).called_by("Use.use") == {"A.next", "B.run (likely)"}


def test_an_error_hides_no_other_method():
    linked = Linked(
        {"A.java": "class A {\n void first() {}\n void bad() { x = (1 +; }\n void last() { first(); }\n}"}
    )
    assert linked.outlines["A.java"].has_errors
    assert linked.calls == {"A.last -> A.first"}


def test_overloads_are_chosen_across_a_hierarchy():
    linked = Linked(
        {
            "A.java": """
                class Base {
                    void put(String s) {} void put(int a, int b) {}
                    void same(String s) {} static void make() {}
                }
                class Sub extends Base {
                    void put(Sub s) {} void same(String s) { super.same(s); } static void make() {}
                    String toString(int indent) { return toString(); }
                    void text() { put("a"); }
                    void two() { put(1, 2); }
                    void own() { put(this); same("a"); }
                    void unknown() { put(Other.thing()); }
                }
            """
        }
    )
    assert linked.calls == {
        *("Sub.text -> Base.put", "Sub.two -> Base.put", "Sub.own -> Sub.put", "Sub.own -> Sub.same"),
        *("Sub.same -> Base.same", "Sub.unknown -> Sub.put (likely)"),
    }
    assert linked.overrides == {"Sub.same -> Base.same"}


def test_bases_from_outside_and_bases_that_name_members():
    linked = Linked(
        {
            "A.java": """
                class Outer extends Base<Outer.Part> {
                    static class Part { void fit() {} }
                    void help() { get().fit(); }
                    class Inner extends Thread {
                        void go(Part p) { help(); p.fit(); use(Part::new, Outer::help); }
                    }
                }
                class Base<T> { T get() {} }
            """
        }
    )
    assert linked.called_by("Outer.help") == {"Base.get", "Outer.Part.fit"}
    assert linked.called_by("Outer.Inner.go") == {"Outer.help (likely)", "Outer.Part.fit"}
    assert "Outer.Inner.go -> Outer.help" in linked.references
