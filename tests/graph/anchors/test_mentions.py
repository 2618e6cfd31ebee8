"""Which words of a text are code, which symbols they mean, and what sort of memory the text is."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.memory_roles import role_of
from teamlore.mentions import MAX_NAMES, code_names
from teamlore.services.graph import analysis
from teamlore.services.graph.anchors.mentions import mentioned_symbols
from teamlore.services.graph.naming import symbols_named
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.asset_pb2 import Asset, Usage
from tests.graph.analysis.linked import Linked
from tests.graph.analysis.test_cpp import GEO

FILES = {
    "shop/cart.py": "MAX_ITEMS = 9\nlimit = 1\nclass Cart:\n def total(s): 1\n def apply_discount(s): 2",
    "shop/order.py": "class Order:\n def total(s): pass\ndef run(): 1\ndef main(): 2\ndef refund(): 3",
    "utils.py": "def slug_of(): pass",
    "tests/test_order.py": "def refund(): pass",
}


@pytest.fixture(scope="module")
def snapshot():
    return Snapshot(None, "", 0, {}, {path: analysis.extract(path, text)[0] for path, text in FILES.items()})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Run the total, e.g. for the file(s) in v1.2.3. I think it's OK.", []),
        ("Use `total`, Cart.total() and run(x).", ["total", "Cart.total", "run()"]),
        ("HTTPServer, parseArgs, MAX_ITEMS, a::b", ["HTTPServer", "parseArgs", "MAX_ITEMS"]),
        (
            "调用apply_discount之前先看cart.py里的Cart.total()方法",
            ["apply_discount", "cart.py", "Cart.total"],
        ),
        (
            "See ./shop/cart.py:12, `shop\\cart.py` and a.py::T::t.",
            ["shop/cart.py:12", "shop/cart.py", "a.py:T::t"],
        ),
        ('File "C:\\app\\cart.py", line 3, in total', ["/app/cart.py:total"]),
        ("https://example.com/a_b.py and docs/my_page.md", []),
    ],
)
def test_only_what_looks_like_code_is_a_name(text, names):
    assert code_names(text) == names


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("We run the total of each cart and refund it.", []),
        ("`total` rounds up. Merge to `main`, then `run` it within the `limit`.", []),
        ("The Cart rounds in `total`.", ["shop/cart.py:Cart.total"]),
        ("`total` in order.py", ["shop/order.py:Order.total", "shop/order.py"]),
        ("self.apply_discount() and basket.apply_discount", ["shop/cart.py:Cart.apply_discount"]),
        ("run() and `refund`", ["shop/order.py:run", "shop/order.py:refund"]),
        ("subprocess.run() and max_items", []),
        ("MAX_ITEMS不能改", ["shop/cart.py:MAX_ITEMS"]),
        ('File "/srv/app/shop/cart.py", line 99, in total', ["shop/cart.py:Cart.total"]),
        ('File "/usr/lib/python3/site-packages/other/utils.py", line 1, in slug_of', []),
        ("shop/order.py:3", ["shop/order.py:run"]),
    ],
)
def test_a_name_means_a_symbol_only_when_that_is_clear(snapshot, text, addresses):
    assert [each.address for each in mentioned_symbols(snapshot, text, {})] == addresses


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"`./\\:#()_ \n-$总9", "cart", "py", "Cart", "total", 'File "', '", line 1']))
)
def test_any_text_gives_distinct_names_and_symbols(snapshot, pieces):
    names, symbols = code_names("".join(pieces)), mentioned_symbols(snapshot, "".join(pieces), {})
    assert len(set(names)) == len(names) >= len(symbols) == len(set(symbols))


def test_a_text_gives_a_limited_number_of_names():
    assert len(code_names(" ".join(f"name_{number}" for number in range(5000)))) == MAX_NAMES


@pytest.mark.parametrize(
    ("text", "role"),
    [
        ("We decided to round half up, so totals must be whole cents.", "decision"),
        ("ADR-12: totals are kept in cents since the outage.", "decision"),
        ("我们决定用整数分存金额。", "decision"),
        ("We tried caching totals, and it was slower.", "rejected option"),
        ("We decided against floats.", "rejected option"),
        ("Tried caching in send(), it broke range requests, so we dropped the idea.", "rejected option"),
        ("We rejected threads because they deadlocked.", "rejected option"),
        ("试过加缓存，导致了乱序，所以放弃了。", "rejected option"),
        ("We tried a restart during the outage, then reverted the deploy.", "incident"),
        ("We dropped the index and it broke search.", "incident"),
        ("否决了用浮点数的方案。", "rejected option"),
        ("Customers were charged twice in March.", "incident"),
        ("上周的故障是缓存过期导致的。", "incident"),
        ("Never call `fixes` or `incident` from a view.", "rule"),
        ("金额必须是整数。", "rule"),
        ("The page has a fixed size, and a regression test.", "other"),
    ],
)
def test_wording_says_what_sort_of_memory_it_is(text, role):
    assert role_of(Asset(text=text)).value == role
    assert role_of(Asset(text=text, usage=Usage(tags=["web", "Post-mortem"]))).value == "incident"


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("crate::cart::Cart::total", "Cart.total"),
        ("shop_core::Cart::<u8>::total", "Cart.total"),
        ("<Cart as shop::Priced>::total()", "Cart.total"),
        ("sum!", "sum"),
    ],
)
def test_names_as_rust_writes_them(written, name):
    path = "shop-core/src/cart.rs"
    outline, _ = analysis.extract(path, "impl Cart { fn total() {} } macro_rules! sum { () => {} }")
    snapshot = Snapshot(None, "", 0, {}, {path: outline})
    assert [each.name for each in symbols_named(snapshot, written)] == [name]
    assert [each.name for each in mentioned_symbols(snapshot, "Prefer `sum!` here.", {})] == ["sum"]


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("`Shape::draw`", "src/shape.cc:geo.Shape.draw"),
        ("`geo::Square::area`", "src/square.cc:Square.area"),
        ("`Shape::Shape`", "src/shape.cc:geo.Shape.Shape"),
        ("`Shape::area`", "include/geo/shape.h:geo.Shape.area"),
        ("`geo::Square`", "include/geo/shape.h:geo.Square"),
        ("`Shape`", "include/geo/shape.h:geo.Shape"),
    ],
)
def test_a_cpp_name_means_its_definition(text, address):
    geo = Snapshot(None, "", 0, {}, Linked(GEO).outlines)
    assert [each.address for each in mentioned_symbols(geo, text, {})] == [address]


def test_words_in_a_block_of_code_give_no_role():
    page = Asset(text="How to ask.\n\n```sh\nteamlore why total  # the incidents behind it\n```\n")
    assert role_of(page).value == "other"
