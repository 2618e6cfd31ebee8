from textwrap import dedent

import pytest

from tests.graph.analysis.linked import Linked

SHOP = """
import typing as t
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

class Item:
    def price(self): ...
class Gift:
    def price(self): ...
    def wrap(self): ...

T = t.TypeVar("T")
Priced = t.TypeVar("Priced", bound=Item)
Either = t.Union[None, "Item"]

class Box(t.Generic[T]):
    def __init__(self, content: T): ...
    def open(self) -> T: ...
class ItemBox(Box[Item]): ...

@dataclass
class Order:
    first: Item
    @cached_property
    def last(self) -> "Item": ...
    def __enter__(self) -> t.Self: ...
    def __iter__(self) -> t.Iterator[Item]: ...

@contextmanager
def held() -> t.Iterator[Item]: ...
async def fetch() -> Item: ...
def each(visit: t.Callable[[Item], None]): ...
def same(value: T) -> T: ...
def untyped():
    return Item()
def generated():
    yield Item()
"""


def price_calls(parameters, body):
    lines = "".join(f"    {line}\n" for line in dedent(body).strip().splitlines())
    linked = Linked({"shop.py": f"{SHOP}\nasync def use({parameters}):\n{lines}"})
    return {
        callee for callee in linked.called_by("use") | linked.called_by("use.inner") if ".price" in callee
    }


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("x: Item", "x.price()"),
        ("x: 'Item | None'", "x.price()"),
        ("x: t.Optional['Item']", "x.price()"),
        ("x: t.Annotated[Item, 1]", "x.price()"),
        ("x: Priced", "x.price()"),
        ("x: type[Item]", "x.price(None)"),
        ("*x: Item", "x[0].price()"),
        ("x: list[Item]", "for y in x: y.price()"),
        ("x: list[Item]", "[x.price() for x in x]"),
        ("x: list[Item]", "for n, y in enumerate(sorted(x[1:])): y.price()"),
        ("x: dict[Gift, Item]", "for key, value in x.items(): value.price()"),
        ("x: t.Mapping[str, Item]", "x.get('a').price()"),
        ("x: tuple[Gift, Item]", "a, b = x\nb.price()"),
        ("x: Box[Item]", "x.open().price()"),
        ("x: ItemBox", "x.open().price()"),
        ("x: Order", "x.first.price()"),
        ("x: Order", "x.last.price()"),
        ("x: Order", "with x as y:\n    for z in y: z.price()"),
        ("x: Item", "same(x).price()"),
        ("x: Item", "def inner(): x.price()"),
        ("", "with held() as x: x.price()"),
        ("", "(await fetch()).price()"),
        ("", "each(lambda x: x.price())"),
        ("", "try: pass\nexcept Item as x: x.price()"),
        ("x", "t.cast('Item', x).price()"),
        ("x: Gift | Item", "if x and isinstance(x, Item): x.price()"),
        ("x", "if not isinstance(x, Item): return\nx.price()"),
        ("x", "assert isinstance(x.y, Item)\nx.y.price()"),
        ("x", "match x:\n    case Item(): x.price()"),
        ("x: Gift, y: Item", "x = y\nx.price()"),
        ("x: Either", "x.price()"),
    ],
)
def test_declared_types_are_certain(parameters, body):
    assert price_calls(parameters, body) == {"Item.price"}


@pytest.mark.parametrize(
    "body",
    [
        "x = Item()\nx.price()",
        "x = Gift()\nx = Item()\nx.price()",
        "x = None\nif a: x = Item()\nx.price()",
        "untyped().price()",
        "for x in generated(): x.price()",
        "for x in [Item()]: x.price()",
        "Box(Item()).open().price()",
        "if (x := Item()): x.price()",
    ],
)
def test_inferred_types_are_likely(body):
    assert price_calls("", body) == {"Item.price (likely)"}


@pytest.mark.parametrize(
    ("parameters", "body"),
    [("x: Item | Gift", "x.price()"), ("", "x = Gift()\nif a: x = Item()\nx.price()")],
)
def test_one_of_several_is_likely(parameters, body):
    assert price_calls(parameters, body) == {"Item.price (likely)", "Gift.price (likely)"}


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("x", "x.price()"),
        ("Item", "Item.price()"),
        ("x", "if isinstance(x, Item): pass\nx.price()"),
        ("x, y", "if isinstance(x, Item):\n    x = y\n    x.price()"),
        ("y", "x = Item()\nx = y\nx.price()"),
        ("x: t.Literal['Item']", "x.price()"),
    ],
)
def test_unknown_receivers_give_nothing(parameters, body):
    assert price_calls(parameters, body) == set()


def test_outline():
    linked = Linked(
        {
            "a.py": '''
        """Sells things."""
        LIMIT = 3  # not a heading
        class Cart:
            size: int
            # What it costs.
            @property
            def total(self,
                      tax) -> int:
                def inner(): ...
                class Local: ...
            def add(self):
                """Adds one.

                More."""
    ''',
            "tests/test_a.py": "def test_it(): ...",
        }
    )
    symbols = linked.outlines["a.py"].symbols
    assert [(s.name, s.start, s.end, s.signature, s.doc) for s in symbols] == [
        ("", 1, 14, "", "Sells things."),
        ("LIMIT", 2, 2, "LIMIT = 3", ""),
        ("Cart", 3, 14, "class Cart", ""),
        ("Cart.size", 4, 4, "size: int", ""),
        ("Cart.total", 6, 10, "def total(self, tax) -> int", "What it costs."),
        ("Cart.total.inner", 9, 9, "def inner()", ""),
        ("Cart.total.Local", 10, 10, "class Local", ""),
        ("Cart.add", 11, 14, "def add(self)", "Adds one. More."),
    ]
    assert list(linked.kinds("a.py").values()) == [
        "variable",
        "class",
        "variable",
        "method",
        "function",
        "class",
        "method",
    ]
    assert not any(symbol.is_test for symbol in symbols)
    assert all(symbol.is_test for symbol in linked.outlines["tests/test_a.py"].symbols)


def test_self_and_super_follow_the_order_of_resolution():
    linked = Linked(
        {
            "a.py": """
        class Base:
            def __init__(self): ...
            def save(self): ...
            def check(self): ...
        class Left(Base): ...
        class Right(Base):
            def save(self): ...
        class Both(Left, Right):
            def __init__(self):
                super().__init__()
                self.part = Right()
            def save(self):
                super().save()
                self.part.check()
            @classmethod
            def make(cls):
                cls.plain(1)
                return cls()
            @staticmethod
            def plain(self):
                self.save()
    """
        }
    )
    assert linked.calls == {
        "Both.__init__ -> Base.__init__",
        "Both.__init__ -> Right",
        "Both.save -> Right.save",
        "Both.save -> Base.check (likely)",
        "Both.make -> Both.plain",
        "Both.make -> Both (guess)",
    }
    assert linked.inherits == {"Left -> Base", "Right -> Base", "Both -> Left", "Both -> Right"}
    assert linked.overrides == {
        "Right.save -> Base.save",
        "Both.save -> Right.save",
        "Both.save -> Base.save",
    }


def test_references():
    linked = Linked(
        {
            "a.py": """
        LIMIT = 1
        class Item: ...
        class Kind: ...
        def retry(times): ...
        def key(): ...
        def other(): ...
        @retry(2)
        def use(item: "Item", LIMIT=LIMIT) -> list[Kind]:
            run = other
            run()
            return sorted(item, key=key)
        def shadowed(LIMIT, key):
            key(LIMIT)
    """
        }
    )
    assert linked.references == {
        f"use -> {name}" for name in ("LIMIT", "Item", "Kind", "retry", "key", "other")
    }
    assert linked.calls == set()


def test_imports_aliases_and_wildcards():
    linked = Linked(
        {
            "src/shop/__init__.py": "from .core import *\nfrom .tools import pack as box",
            "src/shop/core.py": "def buy(): ...\nif __name__ == '__main__':\n    from .core import buy",
            "src/shop/tools.py": "def pack(): ...",
            "src/shop/deep/er.py": "def dig(): ...",
            "tests/use.py": """
            import shop.deep.er
            import shop as s
            def first(): s.buy()
            def second(): s.tools.pack()
            def third():
                from shop import box as b
                b()
            def fourth(): shop.deep.er.dig()
        """,
        }
    )
    assert linked.calls == {"first -> buy", "second -> pack", "third -> pack", "fourth -> dig"}
    assert {edge for edge in linked.imports if edge.startswith("tests/")} == {
        "tests/use.py -> src/shop/__init__.py",
        "tests/use.py -> src/shop/deep/er.py",
        "tests/use.py -> pack",
    }


def test_a_root_that_is_the_package_is_known_by_its_imports():
    linked = Linked(
        {
            "__init__.py": "",
            "types.py": "def new_class(): ...",
            "db/__init__.py": "",
            "db/models.py": "def define(): ...",
            "forms.py": "def render(): ...",
            "use.py": """
            import types
            from shop.db import models
            from shop.forms import render
            from other.forms import render as foreign
            from other.missing import thing
            def ours(): models.define(), render()
            def theirs(): types.new_class(), foreign()
        """,
        }
    )
    assert linked.calls == {"ours -> define", "ours -> render"}


def test_the_nearest_of_two_packages_is_imported():
    files = {f"{app}/util/__init__.py": "def run(): ..." for app in "ab"}
    linked = Linked(files | {"b/main.py": "from util import run\nrun()"})
    assert linked.calls == {"b/main.py -> b/util/__init__.py:run"}


def test_a_global_that_a_function_assigns():
    source = """
        class Pool:
            def take(self): ...
        pool = None
        def start():
            global pool
            pool = Pool()
        def use(): pool.take()
    """
    assert Linked({"a.py": source}).called_by("use") == {"Pool.take (likely)"}


def test_a_field_holds_what_callers_pass():
    source = """
        class Channel:
            def __init__(self, number, link): self.link = link
            def attach(self, log): self.log = log
            def close(self): self.link.send(), self.log.write()
        class Link:
            def open(self): Channel(1, link=self)
            def send(self): ...
        class Log:
            def watch(self, channel: Channel): channel.attach(self)
            def write(self): ...
    """
    assert Linked({"a.py": source}).called_by("Channel.close") == {"Link.send (likely)", "Log.write (likely)"}


def test_guesses_are_few():
    linked = Linked(
        {
            "a.py": """
        import json
        class Cart:
            def apply_discount(self): ...
            def read_text(self): ...
            def total(self): ...
        def unknown(x): x.apply_discount(), x.read_text(), x.total()
        def external(y: str): json.loads("").apply_discount(), y.apply_discount()
    """
        }
    )
    assert linked.calls == {"unknown -> Cart.apply_discount (guess)"}


def test_a_signature_ends_before_the_comments_that_open_its_body():
    source = """
        class Node:
            # Set this for:
            # the first.
            first = False

            def render(self, mark="#"):  # noqa

                # Nothing yet.
                pass
    """
    symbols = Linked({"a.py": source}).outlines["a.py"].symbols[1:]
    assert [each.signature for each in symbols] == [
        "class Node",
        "first = False",
        'def render(self, mark="#")',
    ]
    assert symbols[1].doc == "Set this for: the first."
