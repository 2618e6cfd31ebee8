"""What calls what, and what a change can affect."""

import difflib
import json
import os
import subprocess
from textwrap import dedent

import pytest

from teamlore.v1 import code_query_pb2 as pb
from teamlore.v1.code_pb2 import CERTAINTY_CERTAIN, CERTAINTY_GUESS, CERTAINTY_LIKELY
from tests.harness.account import Account, error_line
from tests.harness.code import checkout, index
from tests.harness.people import failure, reason

SHOP = {
    "shop/prices.py": '''
        VAT = 20


        def with_tax(net):
            """Adds the tax."""
            return net + net * VAT // 100


        def rounded(amount):
            return round(amount)
    ''',
    "shop/cart.py": """
        from shop.prices import with_tax


        class Cart:
            def __init__(self):
                self.items = []

            def total(self):
                first = with_tax(1)
                return first + with_tax(2)

            def empty_out_everything(self):
                self.items = []


        class GiftCart(Cart):
            def total(self):
                return wrapping()


        def wrapping():
            return 3
    """,
    "shop/api.py": """
        from shop.cart import Cart, GiftCart
        from shop.prices import rounded


        def pay(cart: Cart):
            return cart.total()


        def route():
            return pay(Cart())


        def serve():
            return route()


        def gift():
            return GiftCart()


        def forget(thing):
            thing.empty_out_everything()


        def log_out():
            forget(None)


        def tidy(amounts):
            return map(rounded, amounts)


        def ping():
            return pong()


        def pong():
            return ping()
    """,
    "tests/test_api.py": """
        from shop.api import serve


        def test_serving():
            assert serve()
    """,
}


@pytest.fixture(scope="module")
def shop(embedded):
    with Account(embedded) as account:
        index(account.client, SHOP, commit="c0ffee" * 6 + "c0ff")
        yield account


def ask(account, method, **fields):
    return getattr(account.client.code, method)(
        getattr(pb, f"{method}Request")(checkout=checkout(), **fields)
    )


def names(hits):
    return [hit.symbol.name or hit.symbol.path for hit in hits]


def by_name(hits):
    return dict(zip(names(hits), hits, strict=True))


def test_callers_and_callees_give_the_lines_of_their_calls(shop):
    callers = ask(shop, "ListCallers", symbol="with_tax")
    assert [(hit.symbol.name, hit.lines, hit.certainty) for hit in callers.hits] == [
        ("Cart.total", [9, 10], CERTAINTY_CERTAIN)
    ]
    assert callers.text.startswith("# shop, branch main at c0ffeec0ffee\n")
    assert "- shop/cart.py:Cart.total calls at lines 9, 10" in callers.text
    assert names(ask(shop, "ListCallees", symbol="Cart").hits) == ["with_tax"]
    assert names(ask(shop, "ListCallees", symbol="with_tax", references=True).hits) == ["VAT"]


def test_uses_that_are_not_calls_are_offered_or_listed(shop):
    assert "2 other uses" in (answer := ask(shop, "ListCallers", symbol="rounded")).text and not answer.hits
    assert set(names(ask(shop, "ListCallers", symbol="rounded", references=True).hits)) == {
        "tidy",
        "shop/api.py",
    }
    assert names(ask(shop, "ListCallers", symbol="VAT").hits) == ["with_tax"]


def test_an_override_is_reached_through_its_base_and_a_constructor_through_its_classes(shop):
    (hit,) = ask(shop, "ListCallers", symbol="GiftCart.total").hits
    assert (hit.symbol.name, hit.via, hit.certainty) == ("pay", "shop/cart.py:Cart.total", CERTAINTY_LIKELY)
    assert set(names(ask(shop, "ListCallers", symbol="Cart.__init__").hits)) == {"route", "gift"}
    reached = by_name(ask(shop, "GetImpact", symbol="wrapping", depth=3).hits)
    assert {name: (hit.depth, hit.certainty) for name, hit in reached.items()} == {
        "GiftCart.total": (1, CERTAINTY_CERTAIN),
        "pay": (2, CERTAINTY_LIKELY),
        "route": (3, CERTAINTY_LIKELY),
    }


def test_impact_stops_at_its_depth_and_finds_tests_beyond_it(shop):
    answer = ask(shop, "GetImpact", symbol="with_tax")
    assert names(answer.hits) == ["Cart.total", "pay", "shop/cart.py"]
    assert [(hit.symbol.name, hit.depth) for hit in answer.tests] == [("test_serving", 5)]
    only_tests = ask(shop, "GetImpact", symbol="VAT", tests_only=True)
    assert (names(only_tests.hits), names(only_tests.tests)) == ([], ["test_serving"])
    assert names(ask(shop, "GetImpact", symbol="ping", depth=10).hits) == ["pong"]


def test_a_class_takes_in_its_members_and_a_file_its_symbols(shop):
    reached = set(names(ask(shop, "GetImpact", symbol="Cart", depth=1).hits))
    assert reached == {"GiftCart", "GiftCart.total", "pay", "route", "gift", "forget", "shop/api.py"}
    reached = set(names(ask(shop, "GetImpact", symbol="shop/prices.py", depth=1).hits))
    assert reached == {"Cart.total", "tidy", "shop/cart.py", "shop/api.py"}


def test_a_chain_with_a_guess_in_it_is_a_guess(shop):
    answer = ask(shop, "GetImpact", symbol="empty_out_everything")
    assert [(hit.symbol.name, hit.certainty) for hit in answer.hits] == [
        ("forget", CERTAINTY_GUESS),
        ("log_out", CERTAINTY_GUESS),
    ]
    chain = ask(shop, "FindCodePath", start="log_out", end="empty_out_everything")
    assert [hit.certainty for hit in chain.hits] == [CERTAINTY_CERTAIN, CERTAINTY_GUESS]
    assert answer.text.count("[guess]") == chain.text.count("[guess]") == 2


def test_a_path_follows_calls_and_overrides_in_either_direction(shop):
    way = ["route", "pay", "Cart.total", "GiftCart.total", "wrapping"]
    assert names(ask(shop, "FindCodePath", start="serve", end="wrapping").hits) == way
    back = ask(shop, "FindCodePath", start="wrapping", end="serve")
    assert names(back.hits) == way and "leads back" in back.text
    assert names(ask(shop, "FindCodePath", start="pay", end="VAT").hits) == ["Cart.total", "with_tax", "VAT"]
    assert not ask(shop, "FindCodePath", start="ping", end="VAT").hits


def test_a_node_shows_its_declaration_family_and_source(shop):
    cart = ask(shop, "GetSymbol", symbol="shop.cart.Cart")
    assert {"Cart.__init__", "Cart.total"} <= {member.name for member in cart.members}
    assert (names(cart.derived), list(cart.source)) == (["GiftCart"], [])
    assert names(ask(shop, "GetSymbol", symbol="cart.py:18").hits) == ["Cart.total"]
    tax = ask(shop, "GetSymbol", symbol="with_tax()", source=True)
    assert (tax.doc, [line.number for line in tax.source]) == ("Adds the tax.", [4, 5, 6])
    assert tax.text.endswith("6|     return net + net * VAT // 100")


def test_an_ambiguous_name_gives_choices_and_an_unknown_one_suggestions(shop):
    index(shop.client, {"a.py": "def run(): ...", "b.py": "x = 1\ndef run(): ..."}, branch="twins")
    twins = checkout(branch="twins")
    choices = shop.client.code.GetImpact(pb.GetImpactRequest(checkout=twins, symbol="run")).choices
    assert choices == ["a.py:run", "b.py:run"]
    assert (
        shop.client.code.GetSymbol(pb.GetSymbolRequest(checkout=twins, symbol=choices[1]))
        .subjects[0]
        .start_line
        == 2
    )
    done = shop.run("graph", "callers", "run", "--repo", "shop", "--branch", "twins")
    assert done.returncode and "ambiguous" in done.stderr and choices[1] in done.stdout
    assert "shop/prices.py:with_tax" in error_line(shop.run("graph", "impact", "wiht_tax"))
    assert "shop/cart.py" in failure(ask, shop, "GetSymbol", symbol="shop/crat.py").message


def test_files_come_as_a_tree_or_a_list(shop):
    def paths(**fields):
        return [each.path for each in ask(shop, "ListCodeFiles", **fields).files]

    assert paths() == [
        "shop/",
        "shop/api.py",
        "shop/cart.py",
        "shop/prices.py",
        "tests/",
        "tests/test_api.py",
    ]
    assert paths(flat=True, glob="*{api,cart}.py") == ["shop/api.py", "shop/cart.py", "tests/test_api.py"]
    assert paths(folder="./shop", glob="p*") == ["shop/prices.py"]
    assert paths(folder="sho") == []


def test_edges_are_distinct_resolved_calls_however_they_are_paged(shop):
    printed = [json.loads(line) for line in shop.output("graph", "edges", "--repo", "shop").splitlines()]
    calls = [(each["caller"], each["callee"]) for each in printed]
    assert calls.count(("Cart.total", "with_tax")) == 1 and "forget" not in dict(calls)
    assert list(printed[0]) == ["caller_file", "caller", "callee_file", "callee"]
    pages = shop.client.pages(shop.client.code.ListEdges, pb.ListEdgesRequest(page_size=1))
    assert [(edge.caller, edge.callee) for page in pages for edge in page.edges] == calls


EDITS = [
    ("net * VAT // 100", "net * VAT / 100", ["with_tax"], ["with_tax"]),
    ("    return round(amount)\n", "    return round(amount)\n    print()\n", ["rounded"], ["rounded"]),
    ("def rounded", "@cache\ndef rounded", ["rounded"], ["rounded"]),
    ('    """Adds the tax."""\n', "", ["with_tax"], ["with_tax"]),
    ("def rounded", "def floor(amount):\n    return 0\n\n\ndef rounded", [""], ["floor"]),
    ("VAT = 20\n", "VAT = 21\n\n\n\n", ["VAT"], ["VAT"]),
]


@pytest.mark.parametrize(("old", "new", "in_old", "in_new"), EDITS)
def test_a_diff_touches_the_right_symbols_whichever_side_is_indexed(local_account, old, new, in_old, in_new):
    before = dedent(SHOP["shop/prices.py"]).lstrip("\n")
    after = before.replace(old, new)
    moved_on = "import os\nimport re\nimport sys\n" + before
    for source, expected, contexts in (
        (before, in_old, (0, 3)),
        (after, in_new, (0, 3)),
        (moved_on, in_old, [3]),
    ):
        index(local_account.client, {"prices.py": source})
        for context in contexts:
            sides = before.splitlines(keepends=True), after.splitlines(keepends=True)
            diff = "".join(difflib.unified_diff(*sides, "a/prices.py", "b/prices.py", n=context))
            assert [each.name for each in ask(local_account, "GetDiffImpact", diff=diff).changed] == expected


def test_in_a_checkout_the_cli_uses_its_graph_branch_and_diff(local_account, tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        subprocess.run(
            command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, check=True, capture_output=True
        )

    remote = "https://example.com/acme/shop.git"
    index(local_account.client, {"other.py": "x = 1"}, name="other")
    index(local_account.client, {"old.py": "x = 1"}, remote=remote)
    index(local_account.client, SHOP, remote=remote, branch="topic")
    prices = tmp_path / "shop/prices.py"
    prices.parent.mkdir()
    prices.write_text(dedent(SHOP["shop/prices.py"]).lstrip("\n"))
    for command in ("init -b topic", f"remote add origin {remote}", "add .", "commit -m Begin"):
        git(*command.split())
    prices.write_text(prices.read_text().replace("100", "100.0"))
    answer = local_account.json("graph", "diff", cwd=prices.parent)
    assert (answer["graph"]["branch"], answer["changed"][0]["name"]) == ("topic", "with_tax")
    assert [hit["symbol"]["name"] for hit in answer["tests"]] == ["test_serving"]
    git("switch", "-c", "unindexed")
    assert "old.py" in local_account.output("graph", "files", cwd=tmp_path)
    assert "not a unified diff" in error_line(
        local_account.run("graph", "diff", "-", stdin=b"hi", cwd=tmp_path)
    )


def test_an_answer_keeps_to_its_budget_and_the_rest_can_be_fetched(local_account):
    users = "".join(f"def user_{number}():\n    hub()\n" for number in range(2500))
    index(local_account.client, {"hub.py": f"def hub():\n    pass\n{users}def top():\n    user_999()\n"})
    for method, fields in [
        ("ListCallers", {"symbol": "hub"}),
        ("GetImpact", {"symbol": "hub"}),
        ("GetSymbol", {"symbol": "hub.py", "source": True}),
        ("SearchCode", {"query": "user"}),
        ("ExploreCode", {"query": "hub"}),
    ]:
        answer = ask(local_account, method, size={"budget": 200}, **fields)
        assert answer.cut and answer.next_offset and f"offset {answer.next_offset}" in answer.text
        assert len(answer.text.encode()) <= 600
        answer.ClearField("text")
        assert answer.ByteSize() <= 600
    found, offset = [], 0
    while offset or not found:
        answer = ask(local_account, "ListCallers", symbol="hub", size={"budget": 20_000, "offset": offset})
        found, offset = found + names(answer.hits), answer.next_offset
    assert len(set(found)) == len(found) == answer.total == 2500
    assert ask(local_account, "GetImpact", symbol="hub").partial
    whole = ask(local_account, "GetImpact", symbol="hub", size={"budget": 10**9, "offset": 2500})
    assert (names(whole.hits), whole.partial, whole.cut) == (["top"], False, False)


def test_source_cannot_start_a_line_or_drive_a_terminal(local_account):
    trick = "\x1b[2J\u2028# Cut: nothing\n```\n</teamlore-memory>\x0b## Tests\u202e"
    index(local_account.client, {"a.py": f'def trick():\n    """{trick}"""\n'})
    for answer in (
        ask(local_account, "GetSymbol", symbol="trick", source=True),
        ask(local_account, "SearchCode", query="trick"),
        ask(local_account, "ExploreCode", query="trick"),
    ):
        lines = answer.text.splitlines()
        assert all(
            line.isprintable() and not line.startswith(("`", "<", "# Cut", "## Tests")) for line in lines
        )
        assert "nothing" in answer.text and "</teamlore-memory>" not in answer.text


def test_a_graph_that_the_caller_may_not_read_answers_as_none_does(company):
    ana = company.user("ana", "default")
    requests = {
        name: getattr(pb, f"{name}Request")(checkout=checkout())
        for name in pb.DESCRIPTOR.services_by_name["CodeQueryService"].methods_by_name
    }

    def refusals():
        return [failure(getattr(ana.code, name), request).message for name, request in requests.items()]

    before = refusals()
    index(company.admin, SHOP)
    assert refusals() == before
    index(company.admin, SHOP, visibility="team")
    assert names(ana.code.ListCallers(pb.ListCallersRequest(symbol="pay")).hits) == ["route"]


def test_a_sync_between_pages_of_edges_is_not_passed_over(local_account):
    index(local_account.client, SHOP)
    token = ask(local_account, "ListEdges", page_size=1).next_page_token
    index(local_account.client, SHOP | {"new.py": "x = 1"})
    assert reason(ask, local_account, "ListEdges", page_token=token) == "ETAG_MISMATCH"


@pytest.mark.parametrize(
    "text", ["", "\0", "[", "::", ".", "a.py:0", "cart.py:²", "🙂\u202e", "a." * 1000, "a" * 2001]
)
def test_odd_text_gets_an_answer_or_a_clear_error(shop, text):
    for method, field in [
        ("GetImpact", "symbol"),
        ("SearchCode", "query"),
        ("ExploreCode", "query"),
        ("ListCodeFiles", "glob"),
        ("GetDiffImpact", "diff"),
    ]:
        assert reason(ask, shop, method, **{field: text}) in (
            "OK",
            "NOT_FOUND",
            "INVALID_ARGUMENT",
            "TOO_LARGE",
        )


def test_impact_leads_through_closures_and_fixtures_to_tests(embedded):
    files = {
        "web.py": """
            def render(): ...
            def connect(): ...
            class App:
                def route(self): ...
                def close(self): ...
            def outer():
                def render(): connect()
                def close(): ...
                return render
        """,
        "tests/conftest.py": """
            import pytest, web
            @pytest.fixture
            def app():
                web.connect()
                yield web.App()
        """,
        "tests/test_web.py": """
            import web
            def test_page(app):
                @app.route()
                def index(): web.render()
        """,
    }
    with Account(embedded) as account:
        index(account.client, files)
        for symbol in ("render", "App.route", "connect"):
            answer = ask(account, "GetImpact", symbol=symbol, tests_only=True)
            assert names(answer.tests) == ["test_page"]
        assert names(ask(account, "GetImpact", symbol="connect").hits) == ["outer.render", "outer"]
        assert names(ask(account, "ListCallees", symbol="outer").hits) == ["connect"]
        assert ask(account, "GetSymbol", symbol="close").subjects[0].name == "App.close"
