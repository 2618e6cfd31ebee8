import pytest

from tests.graph.analysis.linked import Linked

SHOP = """
//! Sells things.
use std::fmt;

/// The most items.
pub const LIMIT: usize = 3;

/// What a customer takes.
/// It may be empty.
#[derive(Clone, Default)]
pub struct Cart<'a> { items: Vec<Item>, total: &'a Item }
pub struct Item(u8);
pub enum Event { Opened, Added(Item), Moved { to: Cart<'static> } }
pub type Carts = Vec<Cart<'static>>;
pub trait Priced { fn price(&self) -> u8; fn twice(&self) -> u8 { self.price() * 2 } }

impl<'a> Cart<'a> {
    pub fn new() -> Self { Self { items: vec![Item(1)], total: &Item(2) } }
    #[inline]
    pub fn total(&self) -> u8 { self.total.twice() + LIMIT }
}
impl Priced for Item { fn price(&self) -> u8 { self.0 } }
macro_rules! cart { () => { $crate::Cart::new() }; }

#[cfg(test)]
mod tests {
    use super::*;
    fn helper() -> Cart<'static> { cart!() }
    #[test]
    fn adds() { assert_eq!(helper().total(), 2, "{}", format!("{}", Item(1).price())); }
}
#[cfg(not(test))]
fn real() {}
#[tokio::test]
async fn alone() {}
"""
TYPES = """
pub struct A; impl A { pub fn run(&self) {} pub fn new() -> Self { A } pub fn b(&self) -> B { B } }
pub struct B; impl B { pub fn run(&self) {} }
"""


def lib(source):
    return Linked({"src/lib.rs": source})


def test_symbols():
    linked = lib(SHOP)
    assert linked.kinds("src/lib.rs") == {
        **dict.fromkeys(["LIMIT", "Event.Opened", "Event.Added", "Event.Moved"], "variable"),
        **dict.fromkeys(["Cart", "Item", "Event"], "class"),
        **dict.fromkeys(["Priced.price", "Priced.twice", "Cart.new", "Cart.total", "Item.price"], "method"),
        **dict.fromkeys(["cart", "tests.helper", "tests.adds", "real", "alone"], "function"),
        "Carts": "type",
        "Priced": "interface",
        "tests": "module",
    }
    symbols = {symbol.name: symbol for symbol in linked.outlines["src/lib.rs"].symbols}
    assert {name: symbol.doc for name, symbol in symbols.items() if symbol.doc} == {
        "": "Sells things.",
        "LIMIT": "The most items.",
        "Cart": "What a customer takes. It may be empty.",
    }
    total = symbols["Cart.total"]
    assert (total.start, total.end, total.signature) == (18, 19, "pub fn total(&self) -> u8")
    assert {name for name in symbols if symbols[name].is_test} == {
        "tests",
        "tests.helper",
        "tests.adds",
        "alone",
    }


def test_edges():
    linked = lib(SHOP)
    assert linked.calls == {
        "Priced.twice -> Priced.price",
        "Cart.new -> Cart",
        "Cart.new -> Item",
        "Cart.total -> Priced.twice",
        "cart -> Cart.new",
        "tests.helper -> cart",
        "tests.adds -> tests.helper",
        "tests.adds -> Cart.total",
        "tests.adds -> Item",
        "tests.adds -> Item.price",
    }
    assert linked.inherits == {"Item -> Priced"}
    assert linked.overrides == {"Item.price -> Priced.price"}
    assert linked.references == {
        *("Cart -> Item", "Event.Added -> Item", "Event.Moved -> Cart", "Carts -> Cart", "cart -> Cart"),
        *("Cart.total -> LIMIT", "tests.helper -> Cart"),
    }


def test_a_file_saved_on_windows_reads_the_same():
    plain, saved = lib(SHOP), lib("\ufeff" + SHOP.lstrip().replace("\n", "\r\n"))
    assert (saved.outlines, saved.edges) == (plain.outlines, plain.edges)


def test_the_module_tree():
    linked = Linked(
        {
            "src/lib.rs": """
                mod a; mod b;
                #[path = "other/named.rs"] mod c;
                mod outer { pub mod deep; pub fn beside() {} }
                fn top() { a::inner::one(); self::b::two(); c::three(); outer::deep::four(); }
            """,
            "src/a.rs": "pub mod inner; fn up() {}",
            "src/a/inner.rs": "pub fn one() { super::up(); super::super::top(); crate::b::two(); }",
            "src/b/mod.rs": "pub fn two() { top(); } mod m { fn f() { two(); super::super::top(); } }",
            "src/other/named.rs": "pub fn three() {}",
            "src/outer/deep.rs": "pub fn four() { super::beside() }",
        }
    )
    assert linked.calls == {
        *("top -> one", "top -> two", "top -> three", "top -> four"),
        *("one -> up", "one -> top", "one -> two", "m.f -> top", "four -> outer.beside"),
    }


def test_imports():
    linked = Linked(
        {
            "src/lib.rs": """
                mod parse; mod user; mod kinds;
                pub use parse::parse;
                pub mod prelude { pub use crate::kinds::*; }
            """,
            "src/parse.rs": "pub fn parse() {} pub fn other() {} pub mod deep { pub fn third() {} }",
            "src/kinds.rs": "pub enum Kind { One(u8), Two(u8) } pub fn kind() {}",
            "src/user.rs": """
                use crate::{parse::{self, other as renamed, deep::{third}}, prelude::*};
                use outside::*;
                use Kind::*;
                fn f(parse: u8) { crate::parse(); renamed(); third(); kind(); One(1); parse::other(); }
                fn g() { use crate::parse::other as kind; kind(); }
                fn h() { use crate::parse::deep::*; use std::cmp::*; third(); kind(); }
            """,
        }
    )
    assert linked.called_by("f") == {"parse", "other", "deep.third", "kind", "Kind.One"}
    assert linked.called_by("g") == {"other"}
    assert linked.called_by("h") == {"deep.third", "kind"}
    assert {each for each in linked.imports if each.startswith("src/lib.rs")} == {
        f"src/lib.rs -> {target}" for target in ("src/parse.rs", "src/user.rs", "src/kinds.rs", "parse")
    }
    assert not linked.references


def test_a_workspace():
    linked = Linked(
        {
            "Cargo.toml": '[workspace]\n[workspace.dependencies]\nshop-core = { path = "core" }',
            "core/Cargo.toml": '\ufeff[package]\r\nname = "shop-core"\r\n[lib]\r\npath = "root.rs"',
            "core/root.rs": "mod m; pub use m::total;",
            "core/m.rs": "pub fn total() {} #[macro_export] macro_rules! sum { () => {} }",
            "log/Cargo.toml": '[package]\nname = "log"',
            "log/src/lib.rs": "pub fn log() {}",
            "app/Cargo.toml": """
                [package]
                name = "app"
                [dependencies]
                shop-core.workspace = true
                notes = { path = "../log", package = "log" }
            """,
            "app/src/lib.rs": """
                use shop_core::sum;
                pub fn run() { ::shop_core::total(); sum!(); notes::log(); }
            """,
            "app/src/main.rs": "use app::run; fn main() { run(); log::log(); }",
            "app/tests/it.rs": """
                #[macro_use] extern crate shop_core as base;
                mod common;
                #[test] fn it() { app::run(); common::set_up(); base::total(); sum!(); }
            """,
            "app/tests/common/mod.rs": "pub fn set_up() {}",
            "broken/Cargo.toml": "[package",
        }
    )
    assert linked.calls == {
        *("run -> total", "run -> sum", "run -> log", "main -> run"),
        *("it -> run", "it -> set_up", "it -> total", "it -> sum (likely)"),
    }


def test_blocks_in_any_file():
    linked = Linked(
        {
            "src/lib.rs": """
                mod more; mod twin;
                pub struct Cart; pub trait Named { fn name(&self); fn greet(&self) {} }
                fn f(cart: Cart, text: &str) { cart.total(); cart.name(); cart.greet(); text.name(); }
                fn g(cart: Cart) { String::from("a"); cart.again(); }
            """,
            "src/more.rs": """
                use crate::Cart;
                impl Cart { fn total(&self) { Self::name(self) } }
                impl crate::Named for super::Cart { fn name(&self) {} }
                impl From<Cart> for String { fn from(cart: Cart) -> Self {} }
                use crate::Cart as Basket;
                impl Basket { fn again(&self) {} }
                impl crate::Named for str { fn name(&self) {} }
            """,
            "src/twin.rs": "struct Cart; impl Cart { fn total(&self) {} }",
        }
    )
    assert linked.called_by("f") == {
        "src/more.rs:Cart.total",
        "Cart.name",
        "Named.greet",
        "str.name (likely)",
    }
    assert linked.called_by("g") == {"Basket.again"}
    assert linked.called_by("src/more.rs:Cart.total") == {"Cart.name"}
    assert linked.overrides == {"Cart.name -> Named.name", "str.name -> Named.name"}


@pytest.mark.parametrize(
    "function",
    [
        "fn f<T: Clone + Runs>(x: T) { x.run() }",
        "fn f<T>(x: &T) where T: Quick { x.run() }",
        "fn f<T: Runs>(x: T) { T::run(&x) }",
        "fn f(x: Box<dyn Runs + Send>) { x.run() }",
        "fn f(x: &mut impl Runs) { Runs::run(x) }",
        "fn f(x: impl Iterator<Item = impl Runs>) { for y in x { y.run() } }",
        "trait Has { type Part: Runs; } fn f<T: Has>(x: T::Part) { x.run() }",
        "struct W<T>(T); impl<T> W<T> where T: Runs { fn f(&self) { self.0.run() } }",
    ],
)
def test_bounds(function):
    linked = lib(f"trait Runs {{ fn run(&self); }} trait Quick: Runs {{}} {function}")
    assert {call.partition(" -> ")[2] for call in linked.calls} == {"Runs.run"}
    assert linked.inherits == {"Quick -> Runs"}


@pytest.mark.parametrize(
    ("parameter", "body"),
    [
        ("&'a mut A", "(*x).run()"),
        ("std::sync::Arc<A>", "x.clone().run()"),
        ("std::rc::Rc<std::cell::RefCell<A>>", "x.borrow_mut().run()"),
        ("std::sync::Mutex<A>", "x.lock().unwrap().run()"),
        ("std::io::Result<Option<A>>", "x?.as_ref()?.run()"),
        ("Fallible<A>", "x?.run()"),
        ("Fallible<B>", "if let Err(e) = x { e.run() }"),
        ("Option<A>", "let Some(ref x) = x else { return }; x.run()"),
        ("A", "if let Some(x) = other() { x.run() } else { x.run() }"),
        ("Option<(B, A)>", "match x { Some((_, a)) if ok => a.run(), None => {} }"),
        ("(B, A)", "x.1.run()"),
        ("&[A]", "x[1..][0].run()"),
        ("&[A]", "if let [first, ..] = x { first.run() }"),
        ("Vec<A>", "for (_, a) in x.iter().enumerate() { a.run() }"),
        ("Vec<A>", "x.iter().filter(|_| true).for_each(|a| a.run())"),
        ("Vec<A>", "let all: Vec<_> = x.into_iter().collect(); while let Some(a) = all.pop() { a.run() }"),
        ("std::collections::HashMap<B, A>", "for a in x.values() { a.run() }"),
        ("B", "let x: A = x.into(); x.run()"),
        ("B", "{ let x = 1; } let y = x; let x = y as A; x.run()"),
        ("Shape", "match x { Shape::Pair(_, a) | Shape::Named { a } => a.run() }"),
        ("Holder", "let Holder { run: a, .. } = x; a.run()"),
        ("Holder", "x.run.run()"),
        ("Holder", "x.run()"),
        ("Holder", "for a in x { a.run() }"),
        ("impl Fn() -> A", "x().run()"),
        ("impl std::future::Future<Output = A>", "x.await.run()"),
        ("A", "vec![x; 2][0].run()"),
        ("A", "assert!(matches!(x.run(), Some(n) if n > 1))"),
    ],
)
def test_receivers(parameter, body):
    linked = lib(
        f"""{TYPES}
        type Fallible<T> = std::result::Result<T, A>;
        enum Shape {{ Pair(B, A), Named {{ a: A }} }}
        struct Holder {{ run: A }}
        impl std::ops::Deref for Holder {{ type Target = A; fn deref(&self) -> &Self::Target {{}} }}
        impl Iterator for Holder {{ type Item = A; }}
        fn f(x: {parameter}) {{ {body} }}"""
    )
    assert linked.called_by("f") == {"A.run"}


def test_closures_and_variants():
    linked = lib(
        f"""{TYPES}
        fn each<F>(visit: F) where F: FnMut(u8, &B) {{}}
        enum E {{ Unit, One(u8) }} impl E {{ fn go(&self) {{ Self::Unit.go() }} }}
        fn f() {{ each(|_, b| b.run()); E::One(1).go(); }}
        fn g(all: Vec<A>) {{ all.iter().map(|a| {{ a.b() }}).next().unwrap().run(); Some(1).map(A::new); }}
        fn h(each: fn(), e: E) {{ each(); match e {{ E::Unit => {{}} }} }}"""
    )
    assert linked.called_by("f") == {"each", "B.run", "E.One", "E.go"}
    assert linked.called_by("E.go") == {"E.go"}
    assert linked.called_by("g") == {"A.b", "B.run (likely)"}
    assert not linked.called_by("h")
    assert {"g -> A.new", "h -> E.Unit"} <= linked.references


def test_macros():
    linked = Linked(
        {
            "src/lib.rs": """
                #[macro_use] mod macros;
                cfg_if::cfg_if! { if #[cfg(unix)] { mod inner; } }
                when_ready! { pub fn format() {} }
                fn f() { format!("{}", vec![twice!(inner::one())]); }
                fn g() { quote! { format() }; json!({"a": inner::one()}); }
                fn h() { macro_rules! twice { () => {} } twice!(); }
            """,
            "src/macros.rs": "macro_rules! twice { ($($e:expr),*) => { $($e;)* crate::format() } }",
            "src/inner.rs": "pub fn one() {}",
        }
    )
    assert linked.calls == {"f -> twice (likely)", "f -> one", "g -> one", "twice -> format", "h -> h.twice"}


def test_twins_under_conditions():
    linked = Linked(
        {
            "src/lib.rs": """
                #[cfg(unix)] #[path = "unix.rs"] mod sys;
                #[cfg(windows)] #[path = "windows.rs"] mod sys;
                use sys::*;
                #[cfg(unix)] fn same() {}
                #[cfg(not(unix))] fn same() {}
                fn f() { same(); sys::open(); }
                fn g() { open(); }
            """,
            "src/unix.rs": "pub fn open() {}",
            "src/windows.rs": "pub fn open() {}",
        }
    )
    both = {"src/unix.rs:open (likely)", "src/windows.rs:open (likely)"}
    assert linked.called_by("f") == both | {"same"}
    assert linked.called_by("g") == both


def test_only_an_unknown_receiver_is_guessed_at():
    linked = lib(
        """
        struct A; impl A { fn add_item(&self) {} fn is_empty(&self) {} }
        fn f() { let x = made!(); x.add_item(); x.is_empty(); }
        fn g(x: outside::Thing, y: Vec<A>) { x.add_item(); y.add_item(); y.is_empty(); }
        """
    )
    assert linked.calls == {"f -> A.add_item (guess)"}


def test_a_type_that_each_block_names_differently_is_not_certain():
    linked = lib(
        TYPES
        + """
        struct All;
        impl Index<u8> for All { type Output = A; fn index(&self, at: u8) -> &Self::Output {} }
        impl Index<i8> for All { type Output = B; fn index(&self, at: i8) -> &Self::Output {} }
        fn f(all: All, at: i8) { all[at].run() }
        fn g(a: &A) { (**a).run() }
        """
    )
    assert linked.called_by("f") == {"A.run (likely)", "B.run (likely)"}
    assert not linked.called_by("g")


def test_cycles_end():
    linked = Linked(
        {
            "src/lib.rs": "mod a; pub use a::*; use a::X as Y; pub enum Kind { One(u8) } type T = T;",
            "src/a.rs": """
                use crate::{*, Kind::*, Y as X};
                trait P: Q {} trait Q: P { fn q(&self) {} }
                struct S; impl std::ops::Deref for S { fn deref(&self) -> &S {} }
                impl P for Vec<Self> {}
                fn f<U: P + From<U>>(s: S, u: U, x: X, t: T) { s.no(); x.no(); t.no(); u.q(); One(1); }
            """,
        }
    )
    assert linked.called_by("f") == {"Q.q", "Kind.One"}
