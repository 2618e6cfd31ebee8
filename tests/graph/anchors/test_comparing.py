"""What counts as a change of code, and where a symbol went."""

from textwrap import dedent

import pytest

from teamlore.services.graph import analysis
from teamlore.services.graph.anchors.comparing import Need, fates_of
from teamlore.services.graph.model import symbol_id

TOTAL = """
def total(items, tax=0.2):
    net = sum(item.price * item.count for item in items)
    if net > 100:
        net -= discount(net)
        log('discounted')
    return net * (1 + tax)
"""


def fate(address, before, after):
    """Where the symbol is afterwards, and whether it changed."""
    path, _, name = address.partition(":")

    def side(files):
        files = files if isinstance(files, dict) else {path: files}
        sources = {each: dedent(text) for each, text in files.items()}
        return {each: (text, analysis.extract(each, text)[0].symbols) for each, text in sources.items()}

    key, old = symbol_id(path, name), side(before)
    assert key in {each.id for each in old[path][1]}
    found = fates_of(old, side(after), {key: Need.CHANGE}).get(key)
    return (found.symbol and found.symbol.address, found.is_changed) if found else (address, False)


def function(body):
    return "def f(a, b):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return g(a, b)", "return g(\n    a,  # first\n    b,\n)"),
        ("return a + b * 2", "return (a + (b*2))"),
        ("return 'it\\'s'", 'return "it\'s"'),
        ("return 'one ' f'{a}' '{}'", 'return f"one {a}{{}}"'),
        ('"""Adds\nthem."""\nreturn a', "'''Adds them up.'''\n\nreturn a"),
        ("return a", '"""New."""\nreturn a'),
        ("a += 1; b += 1;", "a += 1\nb += 1"),
        ("if a: return b", "if (a):\n  return b"),
        ("return a, b", "return (a, b,)"),
        ("for (x, y) in a: pass", "for x, y in a:\n    pass"),
        ("return a and \\\n  b", "return a and b"),
        ("match a:\n  case 1 | 2: pass", "match a:\n  case (1 | 2): pass"),
        ("return 0XFF + 1E5 + .5", "return 0xff + 1e5 + 0.5"),
        ("import os\nimport re\nreturn a", "import re\nimport os\nreturn a"),
    ],
)
def test_formatting_is_no_change(before, after):
    assert fate("a.py:f", function(before), function(after)) == ("a.py:f", False)
    assert fate("a.py", function(before), "\n\n" + function(after).replace("\n", "\r\n")) == ("a.py", False)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if a:\n    g()\n    h()", "if a:\n    g()\nh()"),
        ("for x in a:\n  if x:\n    g()\n  else:\n    h()", "for x in a:\n  if x:\n    g()\nelse:\n    h()"),
        ("return (a + b) * 2", "return a + b * 2"),
        ("return (a,)", "return (a)"),
        ("return g((a, b))", "return g(a, b)"),
        ("return a[b,]", "return a[b]"),
        ("return g()", "return g"),
        ("return 'a b'", "return 'a  b'"),
        ("return 'a'", "return a"),
        ("return {'a': 1}", "return {a: 1}"),
        ("return 'a'", "return b'a'"),
        ("return '\\n'", "return r'\\n'"),
        ("return f'{a}'", "return '{a}'"),
        ("return f'{a:.2f}'", "return f'{a:.3f}'"),
        ("return 1", "return 1.0"),
        ("return a < b", "return a <= b"),
    ],
)
def test_another_meaning_is_a_change(before, after):
    assert fate("a.py:f", function(before), function(after)) == ("a.py:f", True)


def test_a_decorator_belongs_to_its_function_and_a_neighbour_does_not():
    assert fate("a.py:total", TOTAL, "@cache" + TOTAL) == ("a.py:total", True)
    assert fate("a.py:total", TOTAL, "LIMIT = 3\n" + TOTAL + "\nprint(1)") == ("a.py:total", False)
    assert fate("a.py:LOW", "LOW = 1; HIGH = 2", "LOW = 1\nHIGH = 3") == ("a.py:LOW", False)
    assert fate("a.py:HIGH", "LOW = 1; HIGH = 2", "LOW = 1\nHIGH = 3") == ("a.py:HIGH", True)


def test_a_function_is_followed_through_renames_and_moves():
    renamed = TOTAL.replace("total", "gross")
    assert fate("a.py:total", TOTAL, renamed) == ("a.py:gross", False)
    assert fate("a.py:total", TOTAL, {"a.py": "", "b.py": TOTAL}) == ("b.py:total", False)
    assert fate("a.py:total", TOTAL, {"a.py": "X = 1", "b.py": renamed}) == ("b.py:gross", False)
    assert fate("a.py:total", TOTAL, renamed.replace("100", "200")) == ("a.py:gross", True)
    assert fate("a.py:total", TOTAL, "def ship(order):\n    return post(order)") == (None, True)
    recursive = "def walk(node):\n    return [walk(each) for each in node]"
    assert fate("a.py:walk", recursive, recursive.replace("walk", "visit")) == ("a.py:visit", False)


def test_a_short_function_is_not_mistaken_for_one_elsewhere():
    after = {"a.py": "", "b.py": "X = 1\ndef close():\n    pass"}
    assert fate("a.py:reset", {"a.py": "def reset():\n    pass", "b.py": "X = 1"}, after) == (None, True)


def test_a_caller_only_follows_a_rename():
    caller = "import cart\ndef pay(items):\n    return charge(cart.total(items))"
    before = {"cart.py": TOTAL, "pay.py": caller}
    renamed = {path: text.replace("total", "gross") for path, text in before.items()}
    assert fate("pay.py:pay", before, renamed) == ("pay.py:pay", False)
    moved = {"basket.py": TOTAL, "pay.py": caller.replace("cart", "basket")}
    assert fate("pay.py:pay", before, moved) == ("pay.py:pay", False)
    assert fate("cart.py", before, moved) == ("basket.py", False)
    assert fate("pay.py:pay", before, {**renamed, "cart.py": TOTAL + renamed["cart.py"]}) == (
        "pay.py:pay",
        True,
    )


def cart(methods):
    lines = ["class Cart(Base):", "    limit = 10", "    def __init__(self):", "        self.items = []"]
    return "\n".join([*lines, *(f"    def m{n}(self):\n        return 'r{n}'" for n in range(methods))])


def test_a_method_goes_with_its_class():
    moved = {"a.py": "", "b.py": cart(3).replace("Cart", "Basket")}
    assert fate("a.py:Cart.m1", cart(3), moved) == ("b.py:Basket.m1", False)
    assert fate("a.py:Cart", cart(3), moved) == ("b.py:Basket", False)
    assert fate("a.py:Cart", cart(2), cart(2).replace("m1", "other")) == ("a.py:Cart", False)


@pytest.mark.parametrize(
    ("methods", "old", "new", "is_changed"),
    [
        (2, "'r1'", "None", True),
        (12, "'r1'", "None", False),
        (12, "return", "yield", True),
        (12, "limit = 10", "limit = 20", True),
        (12, "[]", "{}", True),
        (12, "Base", "Other", True),
        (2, "    limit", "    def more(self): pass\n    limit", False),
    ],
)
def test_a_class_changes_with_its_shape_or_much_of_its_body(methods, old, new, is_changed):
    assert fate("a.py:Cart", cart(methods), cart(methods).replace(old, new)) == ("a.py:Cart", is_changed)


def test_deep_nesting_is_compared():
    deep = function("return " + "[" * 3000 + "1" + "]" * 3000)
    assert fate("a.py:f", deep, deep.replace("1", "2")) == ("a.py:f", True)


@pytest.mark.parametrize(
    ("path", "before", "formatted", "changed"),
    [
        (
            "a.ts",
            "type T = 'a' | 'b'\nconst f = x => { return new G({'k': x, n: 1.50}) }",
            'type T =\n  | "a"\n  | "b";\nconst f = (x) => {\n  return new G({ k: x, n: 1.5, });\n};',
            "type T = 'a' | 'b'\nconst f = x => { new G({'k': x, n: 1.50}) }",
        ),
        ("a.js", "for (i++;;) g()", "for (i++; ; ) {\n  g();\n}", "for (;;i++) g()"),
        ("a.tsx", "f(<p>a b <i/></p>)", 'f(\n<p>\n  a\n  b{" "}\n  <i />\n</p>,\n);', "f(<p>a c <i/></p>)"),
        ("a.go", "func f() { g(1, 2) }", "func f() {\n\tg(\n1,\n2,\n)\n}\n", "func f() { g(2, 1) }"),
        ("a.rs", "fn f() -> u8 { g(1) }", "fn f() -> u8 {\n  g(1,) // one\n}", "fn f() -> u8 { g(1); }"),
        (
            "a.rs",
            "fn f() { g(|x| if x { vec![0; 3] } else { h() }) }",
            "fn f() {\n  g(|x| {\n    if x { vec![0; 3] } else { h() }\n  })\n}",
            "fn f() { g(|x| if x { vec![0, 3] } else { h() }) }",
        ),
        ("a.c", "int f(){return(1);}", "int f()\n{\n  /* one */\n  return 1;\n}", "int f(){return(2);}"),
    ],
)
def test_other_languages_are_compared_alike(path, before, formatted, changed):
    assert fate(path, before, formatted) == (path, False)
    assert fate(path, before, changed) == (path, True)


def test_a_nested_function_changes_with_its_outer_one_but_not_the_other_way():
    before = "def outer(a):\n    def inner(b):\n        return g(b) + h(b, 1)\n    return inner(a)\n"
    edited, around = before.replace("g(b)", "k(b)"), before.replace("inner(a)", "inner(a + 1)")
    assert fate("a.py:outer", before, edited) == ("a.py:outer", True)
    assert fate("a.py:outer.inner", before, edited) == ("a.py:outer.inner", True)
    assert fate("a.py:outer.inner", before, around) == ("a.py:outer.inner", False)
    assert fate("a.py:outer", before, before.replace("inner", "step")) == ("a.py:outer", False)
    assert fate("a.py:outer.inner", before, before.replace("inner", "step")) == ("a.py:outer.step", False)
    assert fate("a.py:outer.inner", before, before.replace("outer", "whole")) == ("a.py:whole.inner", False)


CART = """
#define TWICE(x) \\
  ((x) * 2)
namespace shop {
SHOP_API const Item& Cart::first(int n) const {
#if LOUD
  log("first of all", n);
#endif
  return items_[n];
}
}
"""


@pytest.mark.parametrize(
    ("old", "new", "name", "is_changed"),
    [
        (
            "const Item& Cart::first(int n) const {",
            "const Item &\nCart::first( int n ) const\n{",
            "first",
            False,
        ),
        ("#if LOUD", "#  if LOUD", "first", False),
        ('"first of all"', '"first "\n "of all"', "first", False),
        ("Cart::first", "Cart::front", "front", False),
        ("items_[n]", "items_[n + 1]", "first", True),
        ("SHOP_API", "SHOP_LOCAL", "first", True),
        ("first of", "last of", "first", True),
    ],
)
def test_cpp(old, new, name, is_changed):
    found = fate("cart.cc:shop.Cart.first", CART, CART.replace(old, new))
    assert found == (f"cart.cc:shop.Cart.{name}", is_changed)
