"""How code is named in Go and Java, and what counts as a change of it."""

import pytest

from teamlore.services.graph import analysis
from teamlore.services.graph.naming import symbols_named
from teamlore.services.graph.snapshot import Snapshot
from tests.graph.anchors.test_comparing import fate

GO = """package shop

const (
	Limit, Floor = 3, 1
	Rate = 2
)

type Cart struct {
	items []Item `json:"items"`
}

// Total adds up.
func (c *Cart) Total(tax int) (int) {
	net := 0; for _, item := range c.items { net += price(item, tax) }
	if (net > Limit) { return net - 1 }
	return net
}

func (c *Cart) Empty() bool { return len(c.items) == 0 }
"""
JAVA = """package shop;

class Cart {
    static final int LIMIT = 3;
    private int total;
    Cart(int total) { this.total = total; }

    /** Adds up. */
    public final int total(int tax) {
        int net = items.stream().mapToInt(item -> price(item, tax)).sum();
        if (net > LIMIT) return net - 1;
        return net;
    }
    int total() { return total(0); }
}
"""


@pytest.mark.parametrize(
    ("name", "old", "new", "is_changed"),
    [
        ("Cart.Total", "net := 0; for", "net := 0\n\t// each\n\tfor", False),
        ("Cart.Total", "(int) {", "int {", False),
        ("Cart.Total", "(net > Limit) { return net - 1 }", "net > Limit {\n\t\treturn net - 1\n\t}", False),
        ("Cart.Total", "(item, tax)", "(\n\t\titem,\n\t\ttax,\n\t)", False),
        ("Cart.Total", "net - 1", "net - 2", True),
        ("Cart.Total", "(c *Cart) Total", "(c Cart) Total", True),
        ("Cart.Total", "== 0", "< 1", False),
        ("Cart", "[]Item `", "[]Item     `", False),
        ("Cart", "[]Item", "[]*Item", True),
        ("Cart", '"items"', '"lines"', True),
        ("Rate", "Rate = 2", "Rate = 4", True),
        ("Rate", "3, 1", "4, 1", False),
        ("Floor", "3, 1", "3, 2", True),
        ("Rate", "\tRate = 2\n)", ")\nconst Rate = 2", False),
    ],
)
def test_go(name, old, new, is_changed):
    assert old in GO
    assert fate(f"a.go:{name}", GO, GO.replace(old, new)) == (f"a.go:{name}", is_changed)


@pytest.mark.parametrize(
    ("name", "old", "new", "is_changed"),
    [
        ("Cart.total", ".mapToInt(item ->", "\n            .mapToInt((item) ->", False),
        ("Cart.total", "return net - 1;", "{\n return net - 1; // less\n }", False),
        ("Cart.total", "Adds up.", "Sums.", False),
        ("Cart.total", "net - 1", "net - 2", True),
        ("Cart.total", "total(0)", "total(1)", True),
        ("Cart.total", "public final", "@Transactional\n    public final", True),
        ("Cart.LIMIT", "= 3", "= 4", True),
        ("Cart.LIMIT", "int LIMIT", "long LIMIT", True),
        ("Cart", "this.total = total", "this.total = 0", True),
        ("Cart", "private int", "private long", True),
    ],
)
def test_java(name, old, new, is_changed):
    assert old in JAVA
    assert fate(f"A.java:{name}", JAVA, JAVA.replace(old, new)) == (f"A.java:{name}", is_changed)


@pytest.mark.parametrize(
    ("name", "addresses"),
    [
        ("(*Cart).Total", ["a.go:Cart.Total", "v2/shop/a.go:Cart.Total"]),
        ("x.io/m/v2/shop.(*Cart).Total", ["v2/shop/a.go:Cart.Total"]),
        ("shop.Rate", ["v2/shop/a.go:Rate"]),
        ("x.io/shop.Rate", ["a.go:Rate"]),
        ("time.Rate", []),
        ("shop.Cart#total(int, java.lang.String)", ["src/shop/Cart.java:Cart.total"]),
        ("Cart.<init>", ["src/shop/Cart.java:Cart.Cart"]),
        ("Cart::new", ["src/shop/Cart.java:Cart.Cart"]),
        ("Outer$Inner", ["Outer.java:Outer.Inner"]),
        ("Inner", ["Outer.java:Outer.Inner"]),
    ],
)
def test_names(name, addresses):
    nested = "class Outer { class Inner { Inner() {} } }"
    files = {"a.go": GO, "v2/shop/a.go": GO, "src/shop/Cart.java": JAVA, "Outer.java": nested}
    outlines = {path: analysis.extract(path, text)[0] for path, text in files.items()}
    assert [each.address for each in symbols_named(Snapshot(None, "", 0, {}, outlines), name)] == addresses


def test_renames_and_moves():
    assert fate("a.go:Cart.Total", GO, GO.replace("Total", "Sum")) == ("a.go:Cart.Sum", False)
    assert fate("a.go:Cart.Total", GO, GO.replace("Cart", "Basket")) == ("a.go:Basket.Total", False)
    assert fate("a.go:Cart", GO, GO.replace("Cart", "Basket")) == ("a.go:Basket", False)
    types, _, methods = GO.partition("// Total adds up.")
    assert fate("a.go:Cart.Total", GO, {"a.go": types, "b.go": methods}) == ("b.go:Cart.Total", False)
    apart = {"a.go": types, "b.go": methods}
    renamed = {path: text.replace("Cart", "Basket") for path, text in apart.items()}
    assert fate("b.go:Cart.Total", apart, renamed) == ("b.go:Basket.Total", False)
    assert fate("A.java:Cart.sum", JAVA.replace("total(", "sum("), JAVA.replace("total(", "add(")) == (
        "A.java:Cart.add",
        False,
    )
    moved = {"Basket.java": JAVA.replace("Cart", "Basket")}
    for name in ("Cart", "Cart.Cart", "Cart.total"):
        assert fate(f"A.java:{name}", JAVA, moved) == (f"Basket.java:{name.replace('Cart', 'Basket')}", False)


@pytest.mark.parametrize(
    ("old", "new", "is_changed"),
    [
        ("Paid\nSent", "Sent\nPaid", True),
        ("Paid", "Held\nPaid", True),
        ("iota", "1 << iota", True),
        ("Sent", "Sent\nLost", False),
        ("Paid", "// Settled.\nPaid", False),
        ("New", "Fresh", False),
    ],
)
def test_a_go_constant_has_the_value_of_its_place(old, new, is_changed):
    before = "package shop\nconst (\nNew State = iota\nPaid\nSent\n)\n"
    assert fate("a.go:Paid", before, before.replace(old, new)) == ("a.go:Paid", is_changed)
