"""Which symbol a name means, and which tests a change affects."""

import pytest

from tests.e2e.graph.test_queries import ask, names
from tests.harness.account import Account
from tests.harness.code import index

FILES = {
    "src/merge.ts": "export function mergeMap() {}\nexport class Queue { drain() {} }",
    "src/build/plan.js": "export function plan() {}",
    "src/plan.js": "export function plan() {}",
    "dist/merge.js": "function mergeMap() {}\nfunction drain() {}\nfunction use() { mergeMap() }",
    "lib/merge.js": "export function mergeMap() {}",
    "types/merge.d.ts": "export declare function mergeMap(): void;",
    "spec/merge.spec.ts": """
        import { mergeMap } from "../src/merge";
        function merged() { return mergeMap(); }
        describe("merging", () => { it("works", () => { merged(); }); it("is other", () => {}); });
    """,
    "web/sessions.pyi": "def connect(): ...",
    "web/sessions.py": """
        class Base:
            def open_session(self): ...
        class Cookies(Base):
            def open_session(self): ...
        def connect(): ...
    """,
    "tests/conftest.py": """
        from web.sessions import connect
        LINK = connect()
        @pytest.fixture
        def database():
            return connect()
        @pytest.fixture
        def client(database): ...
        def reset_everything():
            connect()
    """,
    "tests/test_a.py": """
        from web.sessions import connect
        def open_session():
            return connect()
        def test_by_helper():
            open_session()
        def test_by_fixture(client): ...
        def test_apart(): ...
    """,
    "tests/test_b.py": "@pytest.fixture\ndef client(): ...\ndef test_own_fixture(client): ...",
    "tests/test_c.py": "from web.sessions import connect\nLINK = connect()\ndef test_c(): ...",
    "tests/test_z.py": """
        from web.sessions import connect
        class TestLinks:
            def setUp(self):
                connect()
            def test_link(self): ...
        def test_direct():
            def view():
                connect()
    """,
}


@pytest.fixture(scope="module")
def account(embedded):
    with Account(embedded) as account:
        index(account.client, FILES)
        yield account


def addresses(symbols):
    return [f"{each.path}:{each.name}" for each in symbols]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("mergeMap", "src/merge.ts:mergeMap"),
        ("drain", "src/merge.ts:Queue.drain"),
        ("connect", "web/sessions.py:connect"),
        ("dist/merge.js:mergeMap", "dist/merge.js:mergeMap"),
        ("/home/ana/shop/web/sessions.py:connect", "web/sessions.py:connect"),
        ("C:\\shop\\web\\sessions.py:4", "web/sessions.py:Cookies.open_session"),
    ],
)
def test_source_wins_in_naming_and_in_search(account, name, meant):
    assert addresses(ask(account, "GetSymbol", symbol=name).subjects) == [meant]
    assert addresses(hit.symbol for hit in ask(account, "SearchCode", query=name).hits)[0] == meant


def test_a_base_stands_for_its_overrides_but_two_sources_are_ambiguous(account):
    answer = ask(account, "ListCallers", symbol="open_session")
    assert addresses(answer.subjects) == ["web/sessions.py:Base.open_session"]
    assert "1 override" in answer.text and "Cookies.open_session" in answer.text
    assert ask(account, "ListCallers", symbol="plan").choices == [
        "src/build/plan.js:plan",
        "src/plan.js:plan",
    ]


def test_only_runnable_tests_are_listed_and_direct_ones_first(account):
    answer = ask(account, "GetImpact", symbol="connect", tests_only=True)
    direct, indirect = ["tests/test_c.py", "TestLinks", "test_direct"], ["test_by_helper", "test_by_fixture"]
    assert names(answer.tests) == direct + indirect
    assert "by a fixture or hook: tests/conftest.py" in answer.text
    assert names(ask(account, "GetImpact", symbol="mergeMap").tests) == ["merging.works"]


@pytest.mark.parametrize(
    ("files", "tests"),
    [
        (
            {
                "a.go": "package a\nfunc pay() {}",
                "a_test.go": "package a\nfunc help() { pay() }\nfunc TestPay(t *T) { help() }",
            },
            ["TestPay"],
        ),
        (
            {
                "A.java": "class A { static void pay() {} }",
                "ATest.java": "class ATest { @Test void pays() { A.pay(); } void apart() {} }",
            },
            ["ATest.pays"],
        ),
        (
            {
                "src/lib.rs": """
                    fn pay() {}
                    #[cfg(test)]
                    mod tests {
                        use super::pay;
                        fn help() { pay() }
                        #[test]
                        fn pays() { help() }
                    }
                """
            },
            ["tests.pays"],
        ),
        (
            {
                "a.h": "inline void pay() {}",
                "a_test.cc": '#include "a.h"\nvoid help() { pay(); }\nTEST(A, Pays) { help(); }',
                "tests/plain.c": '#include "a.h"\nint main() { pay(); }',
            },
            ["main", "A.Pays"],
        ),
    ],
)
def test_each_language_lists_what_its_runner_runs(embedded, files, tests):
    with Account(embedded) as account:
        index(account.client, files)
        assert names(ask(account, "GetImpact", symbol="pay", tests_only=True).tests) == tests
