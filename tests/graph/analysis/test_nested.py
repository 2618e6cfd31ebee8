"""Functions and classes inside functions."""

import pytest

from tests.graph.analysis.linked import Linked


def test_python_closures_have_their_own_edges_and_one_from_their_definer():
    linked = Linked(
        {
            "a.py": """
        def route(path): ...
        def helper(): ...
        def work(): ...
        class Base:
            def run_it(self): ...
        def outer(thing):
            @route("/")
            def index(): work()
            def helper(): work()
            def wrapper(): helper()
            class Local(Base):
                size = work()
                def run_it(self): self.stop()
                def stop(self): ...
            helper()
            thing.run_it()
            return wrapper
        def other(): helper()
    """
        }
    )
    assert {name: kind for name, kind in linked.kinds("a.py").items() if "outer." in name} == {
        "outer.index": "function",
        "outer.helper": "function",
        "outer.wrapper": "function",
        "outer.Local": "class",
        "outer.Local.run_it": "method",
        "outer.Local.stop": "method",
    }
    assert linked.calls == {
        "outer -> route",
        "outer -> outer.helper",
        "outer -> Base.run_it (guess)",
        "outer.index -> work",
        "outer.helper -> work",
        "outer.wrapper -> outer.helper",
        "outer.Local -> work",
        "outer.Local.run_it -> outer.Local.stop",
        "other -> helper",
    }
    assert linked.references == {
        "outer -> outer.wrapper",
        "outer -> outer.index (likely)",
        "outer -> outer.Local (likely)",
        "outer -> outer.Local.run_it (likely)",
        "outer -> outer.Local.stop (likely)",
    }
    assert linked.inherits == {"outer.Local -> Base"}
    assert linked.overrides == {"outer.Local.run_it -> Base.run_it"}


def test_a_declaration_or_a_new_variable_names_a_nested_function():
    linked = Linked(
        {
            "a.ts": """
        function work() {}
        export function enable(later) {
          const copy = (x) => apply(x);
          function apply(x) { [x].forEach(() => { function deep() { work() } deep() }) }
          later = () => work();
          load({ apply, made() { copy(1) } });
        }
        load(() => { function work() {} work() });
    """
        }
    )
    assert list(linked.kinds("a.ts")) == [
        "work",
        "enable",
        "enable.copy",
        "enable.apply",
        "enable.apply.deep",
    ]
    assert linked.calls == {
        "enable -> work",
        "enable -> enable.copy",
        "enable.copy -> enable.apply",
        "enable.apply -> enable.apply.deep",
        "enable.apply.deep -> work",
    }
    assert linked.references == {"enable -> enable.apply"}


def test_a_nested_function_is_not_seen_from_outside():
    linked = Linked({"a.py": "def outer():\n def inner(): ...\ndef use(): inner(), outer.inner()"})
    assert not linked.calls


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.go", "package a\nfunc g() {}\nfunc f() { h := func() { g() }; h() }"),
        ("a.rs", "fn g() {} fn f() { let h = || g(); h(); }"),
        ("a.cc", "void g() {} void f() { auto h = [&]() { g(); }; h(); }"),
    ],
)
def test_a_closure_in_a_variable_is_a_symbol_in_other_languages(path, source):
    assert Linked({path: source}).calls == {"f -> f.h", "f.h -> g"}
