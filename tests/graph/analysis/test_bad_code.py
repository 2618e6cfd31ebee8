import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graph.analysis.linked import Linked
from tests.graph.analysis.test_c import LIST
from tests.graph.analysis.test_cpp import SHAPES
from tests.graph.analysis.test_go import SHOP as GO
from tests.graph.analysis.test_java import SHOP as JAVA
from tests.graph.analysis.test_python import SHOP as PYTHON
from tests.graph.analysis.test_rust import SHOP as RUST
from tests.graph.analysis.test_typescript import SHOP as TYPESCRIPT

LONG = 5000


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "def first(): ...\n\ndef broken(x:\n    y = [1,\n\ndef last():\n    first()\n"),
        ("a.ts", "function first() {}\n\nfunction broken( {\n  if (x {\n\nfunction last() { first() }\n"),
        ("a.go", "func first() {}\n\nfunc broken( {\n  if (x {\n\nfunc last() { first() }\n"),
        ("a.rs", "fn first() {}\n\nfn broken( {\n  if (x {\n\nfn last() { first() }\n"),
        ("a.c", "void first() {}\n\nvoid broken( {\n  if (x {\n\nvoid last() { first(); }\n"),
        ("a.cc", "void first() {}\n\nvoid broken( {\n  if (x {\n\nvoid last() { first(); }\n"),
    ],
)
def test_an_error_hides_nothing_after_it(path, source):
    linked = Linked({path: source})
    assert linked.outlines[path].has_errors
    assert "last -> first" in linked.calls
    assert linked.outlines[path].symbols[-1].start == 6


@pytest.mark.parametrize("path", ["a.py", "a.ts", "a.js"])
@pytest.mark.parametrize(
    "code",
    ["(" * 2 * LONG + ")" * 2 * LONG, "[" * 2 * LONG, "a" + ".b()" * LONG, "f(" * LONG + ")" * LONG],
    ids=["brackets", "unclosed", "chain", "calls"],
)
def test_deep_nesting(path, code):
    first = "def first(): first()" if path.endswith("py") else "function first() { first() }"
    assert Linked({path: f"{first}\n\nx = {code}\n"}).calls == {"first -> first"}


@pytest.mark.parametrize("opening", ["(", "m!(", "m!{", "mod a {", "|a| {", "use a::{"])
def test_deep_nesting_in_rust(opening):
    code = opening * LONG + (")" if opening.endswith("(") else "}") * LONG
    assert Linked({"a.rs": f"fn first() {{ first() }}\n\nfn x() {{ {code} }}\n"}).calls == {"first -> first"}


def test_a_long_chain_of_aliases_is_followed():
    aliases = "".join(f"a{n + 1} = a{n}\n" for n in range(LONG))
    linked = Linked({"a.py": f"class a0:\n    def run(): ...\n{aliases}def use(): a{LONG}.run()"})
    assert linked.calls == {"use -> a0.run"}


def test_cycles_end():
    linked = Linked(
        {
            "a.py": """
            from b import *
            from b import loop
            class A(B):
                def run(self):
                    self.next = A()
                    self.next = self.next.again()
                    self.next.stop(), loop(), x.y()
                def again(self): return self.again()
            x = y
            y = x
        """,
            "b.py": "from a import *\nfrom a import loop\nclass B(A):\n    def stop(self): ...",
            "c.ts": """
                type T<X> = T<X[]> | T<T<X>>;
                interface I extends I {}
                function f(t: T<I>, i: I) { t.a(); i.b() }
            """,
        }
    )
    assert linked.called_by("A.run") == {"A", "A.again (likely)", "B.stop (likely)"}


@settings(derandomize=True, max_examples=330, deadline=None)
@given(
    st.sampled_from(["a.py", "a.ts", "a.test.tsx", "a.js", "a.go", "A.java", "a.rs", "a.c", "a.cc"]),
    st.data(),
)
def test_mangled_code_never_raises(path, data):
    source = {"a.py": PYTHON, "a.go": GO, "A.java": JAVA, "a.rs": RUST, "a.c": LIST, "a.cc": SHAPES}.get(
        path, TYPESCRIPT
    )
    for _ in range(4):
        start = data.draw(st.integers(0, len(source)))
        inserted = data.draw(st.sampled_from(["", "(", "}", "'", "\n\n", "é\0", "[REDACTED:key]", "=", "@"]))
        source = source[:start] + inserted + source[start + data.draw(st.integers(0, 30)) :]
    assert all(symbol.start <= symbol.end for symbol in Linked({path: source}).outlines[path].symbols)
