"""Parameters that pytest fills."""

import pytest

from tests.graph.analysis.linked import Linked

SHOP = """
    class Cart:
        def price(self): ...
        def gift(self): return Gift()
    class Gift:
        def price(self): ...
"""
HEAD = "import pytest\nfrom shop import *\n"
CART = "@pytest.fixture\ndef cart(): return Cart()\n"
GIFT = "@pytest.fixture\ndef cart(): return Gift()\n"
TEST = "def test_it(cart): cart.price()\n"


def linked(files):
    return Linked({"shop.py": SHOP, **{path: HEAD + text for path, text in files.items()}})


@pytest.mark.parametrize(
    "conftest",
    [
        CART,
        "@pytest.fixture(scope='module')\ndef cart():\n made = Cart()\n yield made",
        "@pytest_asyncio.fixture\nasync def cart(): yield Cart()",
        "@pytest.fixture\ndef cart() -> Cart: ...",
        "from typing import Generator\n@pytest.fixture\ndef cart() -> Generator[Cart, None, None]: yield x",
        "@pytest.fixture(name='cart')\ndef make(): return Cart()",
        "@pytest.fixture\ndef first(): yield Cart()\n@pytest.fixture\ndef cart(first): return first",
        "from helpers import cart",
        "from helpers import *",
    ],
)
def test_a_parameter_holds_what_its_fixture_gives(conftest):
    graph = linked({"conftest.py": conftest, "helpers.py": CART, "tests/deep/test_a.py": TEST})
    assert graph.called_by("test_it") == {"Cart.price (likely)"}


def test_the_nearest_fixture_wins_and_may_build_on_the_one_that_it_hides():
    graph = linked(
        {
            "conftest.py": CART,
            "a/conftest.py": "@pytest.fixture\ndef cart(cart): return cart.gift()",
            "a/test_a.py": "def test_a(cart): cart.price()",
            "b/test_b.py": "def test_b(cart): cart.price()",
            "c/test_c.py": f"""{GIFT}
def test_c(cart): cart.price()
class Base:
    @pytest.fixture
    def cart(self): return Cart()
class TestD(Base):
    def test_d(self, cart): cart.price()
""",
        }
    )
    assert graph.references == {
        "a/conftest.py:cart -> conftest.py:cart (likely)",
        "test_a -> a/conftest.py:cart (likely)",
        "test_b -> conftest.py:cart (likely)",
        "test_c -> c/test_c.py:cart (likely)",
        "TestD.test_d -> Base.cart (likely)",
    }
    assert {call for call in graph.calls if ".price" in call} == {
        "test_a -> Gift.price (likely)",
        "test_b -> Cart.price (likely)",
        "test_c -> Gift.price (likely)",
        "TestD.test_d -> Cart.price (likely)",
    }


@pytest.mark.parametrize(
    ("test", "calls", "asks"),
    [
        ("def test_it(cart: Gift): cart.price()", {"Gift.price"}, True),
        ("def test_it(cart): cart()", set(), True),
        ("@pytest.mark.usefixtures('cart')\ndef test_it(): ...", set(), True),
        ("@pytest.mark.parametrize('cart', [1], indirect=True)\n" + TEST, {"Cart.price (likely)"}, True),
        ("@pytest.mark.parametrize('n, cart', [])\n" + TEST, set(), False),
        ("@pytest.mark.parametrize(('n', 'cart'), [], indirect=['n'])\n" + TEST, set(), False),
        ("def test_it(cart=None): cart.price()", set(), False),
        ("def test_it(plain): plain.price()", set(), False),
        ("def test_it(): ...\ndef helper(cart): cart.price()", set(), False),
    ],
)
def test_only_what_pytest_would_pass_is_a_fixture(test, calls, asks):
    graph = linked({"conftest.py": CART + "def plain(): return Cart()", "test_a.py": test})
    assert graph.called_by("test_it") == calls and not graph.called_by("helper")
    assert ("test_it -> cart (likely)" in graph.references) == asks
