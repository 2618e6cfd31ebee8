import pytest

from tests.graph.analysis.linked import Linked

SHAPES = """
namespace geo {
class Canvas;
/// Anything with an area.
class GEO_EXPORT Shape {
 public:
  explicit Shape(int sides = 0);
  Shape(const Shape&) = delete;
  virtual ~Shape();
  virtual double area() const = 0;
  void draw(Canvas* on) LOCKS_EXCLUDED(mutex_);
  void name() {}
  static Shape* parse(const char* text);
 private:
  int sides_ GUARDED_BY(mutex_);
};
struct Square final : public Shape {
  Square();
  double area() const override;
  void name() {}
};
}
"""
GEO = {
    "include/geo/shape.h": SHAPES,
    "src/canvas.h": "namespace geo { struct Canvas { void fill() {} }; }",
    "src/shape.cc": """
        #include "geo/shape.h"
        #include "canvas.h"
        namespace geo {
        namespace { int clamp(int n) { return n; } }
        Shape::Shape(int sides) : sides_(clamp(sides)) {}
        void Shape::draw(Canvas* on) { area(); this->name(); on->fill(); }
        }
        geo::Shape* geo::Shape::parse(const char* text) { return new Square; }
    """,
    "src/square.cc": """
        #include "geo/shape.h"
        using namespace geo;
        Square::Square() : Shape(4) {}
        double Square::area() const { Shape::name(); name(); return clamp(1); }
    """,
}
ITEM = """
namespace shop {
struct Item { Item(int n = 0); void use(); Item* next(); enum Kind { BIG }; };
template <class T> struct Box { T& open(); T* operator->(); };
using Thing = Item;
void show(const Item& item);
namespace deep::er { void dig(); }
}
"""


def called(body):
    source = f'#include "item.h"\nusing shop::Item;\nvoid run() {{ {body} }}'
    return Linked({"item.h": ITEM, "run.cc": source}).called_by("run")


def test_symbols():
    linked = Linked(GEO)
    methods = "Shape.Shape Shape.~Shape Shape.area Shape.draw Shape.name Shape.parse"
    methods += " Square.Square Square.area Square.name"
    assert linked.kinds("include/geo/shape.h") == {
        "geo": "module",
        "geo.Shape": "class",
        "geo.Square": "class",
        "geo.Shape.sides_": "variable",
        **{f"geo.{name}": "method" for name in methods.split()},
    }
    assert linked.outlines["include/geo/shape.h"].symbols[2].doc == "Anything with an area."


def test_methods_out_of_line():
    linked = Linked(GEO)
    assert linked.calls == {
        "src/shape.cc:geo.Shape.Shape -> geo.clamp",
        "src/shape.cc:geo.Shape.draw -> geo.Shape.area",
        "src/shape.cc:geo.Shape.draw -> geo.Shape.name",
        "src/shape.cc:geo.Shape.draw -> geo.Canvas.fill",
        "src/shape.cc:geo.Shape.parse -> geo.Square",
        "Square.Square -> geo.Shape",
        "Square.area -> geo.Shape.name",
        "Square.area -> geo.Square.name",
    }
    assert linked.inherits == {"geo.Square -> geo.Shape"}
    assert linked.overrides == {"geo.Square.area -> geo.Shape.area", "Square.area -> geo.Shape.area"}


def test_a_method_defined_after_using_namespace_is_reached():
    linked = Linked(
        {**GEO, "use.cc": "#include <geo/shape.h>\nvoid use(geo::Square& s) { s.area(); s.draw(0); }"}
    )
    assert linked.called_by("use") == {"Square.area", "src/shape.cc:geo.Shape.draw"}


@pytest.mark.parametrize(
    "body",
    [
        *("Item a;", "Item a(1);", "Item a(b);", "Item a{1};", "Item a = {1};", "shop::Thing a;"),
        *("Item(1);", "f(Item{1});", "new Item;", "new ::shop::Item(1);", "throw shop::Thing(1);"),
        *("std::make_unique<Item>(1);", "std::make_shared<shop::Item>();"),
    ],
)
def test_constructions(body):
    assert called(body) == {"shop.Item"}


@pytest.mark.parametrize("body", ["Item* a;", "Item& a = b;", "Item::Kind k;", "std::vector<Item> all;"])
def test_declarations_that_construct_nothing(body):
    assert called(body) == set()


@pytest.mark.parametrize(
    "body",
    [
        "Item** a; (*a)->use();",
        "Item* a[2]; a[i]->use();",
        "auto* a = static_cast<Item*>(p); a->use();",
        "std::unique_ptr<Item> a; a->use(); a.next();",
        "std::shared_ptr<Item> a; a.get()->use();",
        "std::optional<Item> a; (*a).use();",
        "std::vector<std::unique_ptr<Item>> all; for (const auto& a : all) a->use();",
        "using namespace std; vector<Item>* all; (*all)[0].use();",
        "std::vector<Item*>::iterator at; (*at)->use();",
        "std::map<int, Item> all; all.find(1)->second.use();",
        "std::map<int, Item>::const_iterator at; at->second.use();",
        "std::unordered_map<int, Item*> all; for (auto& [key, a] : all) a->use();",
        "shop::Box<Item>* box; (*box)->use();",
        "each([&](Item& a) { a.use(); });",
        "try {} catch (const Item& a) { a.use(); }",
        "Item* a; if (auto b = std::move(a)) b->use();",
    ],
)
def test_receivers(body):
    assert called(body) == {"shop.Item.use"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("shop::deep::er::dig();", {"shop.deep.er.dig"}),
        ("namespace d = shop::deep::er; d::dig();", {"shop.deep.er.dig"}),
        ("using namespace shop::deep; er::dig();", {"shop.deep.er.dig"}),
        ("using shop::deep::er::dig; dig();", {"shop.deep.er.dig"}),
        ("dig(); use();", set()),
        ("Item* a; show(*a);", {"shop.show"}),
        ("shop::Box<Item> box; box.open().next();", {"shop.Box", "shop.Box.open", "shop.Item.next"}),
        ("auto a = std::make_unique<Item>(); a->use();", {"shop.Item", "shop.Item.use"}),
    ],
)
def test_names(body, expected):
    assert called(body) == expected


def test_overloads_in_different_files():
    linked = Linked(
        {
            "log.h": "struct A {}; struct B {};\nvoid log(A a, int n = 0);\n"
            "void log(B b);\ninline void log() {}",
            "a.cc": '#include "log.h"\nvoid log(A a, int n) {}',
            "b.cc": '#include "log.h"\nvoid log(B b) {}',
            "use.cc": '#include "log.h"\nvoid x(A a) { log(a); }\n'
            "void y(B b) { log(b); }\nvoid z() { log(); }",
        }
    )
    assert linked.calls == {"x -> a.cc:log", "y -> b.cc:log", "z -> log.h:log"}


def test_templates_and_their_members():
    source = """
        struct Item { void use(); };
        template <class T> struct Stack { void push(); T& top(); };
        template <class T> void Stack<T>::push() { top(); }
        struct Pile : Stack<Item> {
          using Stack<Item>::push;
          Pile() : spare(), last(0) { push(); top().use(); }
          Item spare, *last;
        };
    """
    linked = Linked({"a.cc": source})
    assert linked.inherits == {"Pile -> Stack"}
    assert linked.calls == {
        "Stack.push -> Stack.top",
        *(f"Pile.Pile -> {each}" for each in ("Item (likely)", "Stack.push", "Stack.top", "Item.use")),
    }


def test_a_type_parameter_gives_only_a_guess():
    source = "struct A { void doIt(); };\ntemplate <class T> void run(T t) { t.doIt(); }"
    assert Linked({"a.cc": source}).calls == {"run -> A.doIt (guess)"}


def test_tests():
    linked = Linked(
        {
            "cart_test.cc": """
                void helper() {}
                class CartTest : public testing::Test { protected: void Fill() {} };
                TEST_F(CartTest, Full) { Fill(); EXPECT_EQ(1, helper()); }
                TEST(Prices, Round) { helper(); }
                TEST_CASE("adds up", "[cart]") { SECTION("twice") { helper(); } }
                TEST_CASE_METHOD(CartTest, "fills") { Fill(); }
            """
        }
    )
    assert linked.calls == {
        "CartTest.Full -> CartTest.Fill",
        "CartTest.Full -> helper",
        "Prices.Round -> helper",
        "adds up -> helper",
        "CartTest.fills -> CartTest.Fill",
    }
    assert all(symbol.is_test for symbol in linked.outlines["cart_test.cc"].symbols)
