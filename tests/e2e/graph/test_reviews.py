"""Packs for a diff or a specification."""

import difflib
from textwrap import dedent

from teamlore.v1 import retrieval_pb2 as pb
from teamlore.v1.asset_pb2 import TIER_BACKGROUND
from teamlore.v1.code_query_pb2 import ListCallersRequest
from teamlore.v1.conflict_pb2 import KeepConflictSideRequest, ListConflictsRequest
from tests.harness.account import error_line
from tests.harness.code import checkout, index
from tests.harness.governing import PRIVATE, review
from tests.harness.people import failure, ids, share
from tests.harness.waiting import wait_until

PRICES = "def apply_discount(price):\n    return price - 1\n\n\ndef add_tax(price):\n    return price + 1\n"
CART = "from shop.prices import apply_discount\n\ndef cart_total(price):\n    return apply_discount(price)\n"
REDIS = "We rejected Redis for the session store because failover lost logins."
TO_REDIS = "import redis\nSESSION_STORE = redis.Redis(host=REDIS_HOST)\n"


def diff_of(path, old, new):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}"))


def about(client, symbol, text):
    return client.remember(text, evidence=[{"symbol": symbol}], repository="shop").id


def test_a_diff_brings_what_it_touches_nearest_first(account):
    client = account.client
    index(client, {"shop/prices.py": PRICES, "shop/cart.py": CART})
    of_caller = about(client, "cart_total", "Incident: the Black Friday outage began here.")
    of_symbol = about(client, "apply_discount", "We decided that vouchers come off first.")
    of_folder = client.remember("Finance must approve this.", paths=["shop/"]).id
    about(client, "add_tax", "Never round before summing.")
    client.remember("Operations must approve this.", paths=["infra/"])
    client.remember("Standup is at 9:30.")

    pack = client.pack(diff=diff_of("shop/prices.py", PRICES, PRICES.replace("- 1", "- 2")))
    assert [(item.id, item.ground, item.role) for item in pack.items] == [
        (of_symbol, pb.GROUND_ANCHORED, "decision"),
        (of_folder, pb.GROUND_PATH, "rule"),
        (of_caller, pb.GROUND_CALLER, "incident"),
    ]
    assert '# incident, about the caller "shop/cart.py:cart_total", weak atom' in pack.text
    assert ids(client.pack(spec="Later on, `apply_discount` gets quicker.").items) == {of_symbol, of_caller}
    unrelated = client.pack(diff=diff_of("README.md", "Helo\n", "Hello\n"))
    assert (unrelated.text, list(unrelated.warnings)) == ("", [])


def test_every_part_counts_and_no_graph_is_needed(local_account, tmp_path):
    client = local_account.client
    note = client.remember(REDIS).id
    client.remember("Gift cards expire after three years.")
    long_file = diff_of("data.py", "", "".join(f"COLOUR_{n} = shade({n}, {n * 7})\n" for n in range(400)))
    diff = long_file + diff_of("sessions.py", "", TO_REDIS) + long_file.replace("data.py", "more.py")
    pack = client.pack(diff=diff)
    assert [(item.id, item.role) for item in pack.items] == [(note, "rejected option")]
    assert client.explain(diff=diff, asset_id=note).assets[0].included

    filler = "".join(f"## Screen {n}\nButton {n} turns blue when it is pressed.\n\n" for n in range(20))
    spec = tmp_path / "spec.md"
    text = f"{filler}- Buttons are round.\n- Login sessions move to Redis.\n- Links are green.\n\n{filler}"
    spec.write_text(text, "utf-8-sig", newline="\r\n")
    assert local_account.output("pack", "--spec", spec) == client.pack(spec=text).text + "\n"
    assert ids(client.pack(spec=text).items) == {note}
    assert client.pack(spec=filler).text == ""


def test_the_command_reads_a_diff_from_a_file_or_a_pipe(local_account, tmp_path):
    local_account.client.remember(REDIS)
    patch = tmp_path / "change.diff"
    patch.write_bytes(diff_of("sessions.py", "", f"# café\n{TO_REDIS}").encode("latin-1"))
    assert "# rejected option, weak atom" in local_account.output("pack", "--diff", patch)
    assert REDIS in local_account.output("pack", "--diff", stdin=patch.read_bytes())
    assert local_account.output("pack", "--diff", "-") == ""
    assert "PROMPT, --diff or --spec" in error_line(local_account.run("pack"))


def test_a_bad_or_huge_change_is_refused(local_account):
    pack = local_account.client.pack
    assert "not a unified diff" in failure(pack, diff="Just some words.").message
    cut = dedent("""\
        --- a/x.py
        +++ b/x.py
        @@ -1,5 +1,5 @@
        -one
    """)
    assert "cut short" in failure(pack, diff=cut).message
    assert (
        failure(pack, diff="+" * 3_000_001).reason == failure(pack, spec="x" * 200_001).reason == "TOO_LARGE"
    )


def test_a_superseded_note_comes_only_behind_its_successor(company):
    ana, rae = company.user("ana", "web"), company.user("rae", "web", "reviewer")
    old, new, wrong = (
        ana.remember(text, visibility="team", paths=["deploy/"]).id
        for text in (
            "Deploy config lives in config/prod/",
            "Deploy config lives in conf/prod/",
            "Ship on Fridays.",
        )
    )
    review(rae, wrong, "reject", "It is not so.")
    (conflict,) = wait_until(lambda: rae.conflicts.ListConflicts(ListConflictsRequest()).conflicts)
    diff = diff_of("deploy/run.sh", "x\n", "y\n")
    assert {item.id: item.conflicts_with for item in rae.pack(diff=diff).items} == {old: [new], new: [old]}
    rae.conflicts.KeepConflictSide(KeepConflictSideRequest(id=conflict.id, asset_id=new))

    pack = rae.pack(diff=diff)
    assert [item.id for item in pack.items] == [new, old]
    assert pack.items[1].tier == TIER_BACKGROUND and f"superseded by {new}, background atom" in pack.text
    assert ids(rae.pack("Where does deploy config live?").items) == {new}
    share(ana, new, PRIVATE)
    assert rae.pack(diff=diff).text == ""
    share(ana, old, PRIVATE)
    assert ids(ana.pack(diff=diff).items) == {new, old}


def test_anchored_memory_comes_first_and_is_not_dropped_in_silence(local_account):
    client = local_account.client
    index(client, {"shop/prices.py": PRICES, "shop/cart.py": CART})
    anchored = about(client, "apply_discount", "We decided that vouchers come off first.")
    relevant = client.remember(REDIS).id
    spec = "- Speed up `apply_discount`.\n- Move the session store to Redis."
    assert [each.id for each in client.pack(spec=spec).items] == [anchored, relevant]
    assert "touched code did not fit" in client.pack(spec=spec, budget=80).warnings[0].message


def test_memory_about_other_code_has_to_be_clearly_relevant(local_account):
    client = local_account.client
    note = client.remember("Decision: get_flashed_messages caches on the request context.").id
    faint, clear = (
        "Add caching to send_from_directory.",
        "Stop caching flashed messages on the request context.",
    )
    assert ids(client.pack(spec=faint).items) == {note}
    index(client, {"helpers.py": "def get_flashed_messages(): pass\ndef send_from_directory(): pass"})
    assert not client.pack(spec=faint).items
    assert ids(client.pack(spec=clear).items) == {note}


def test_a_prototype_stands_for_its_definition(local_account):
    client, header = local_account.client, "int add_tax(int cents);\n"
    files = {
        "shop.h": header,
        "tax.c": '#include "shop.h"\nint add_tax(int cents) { return cents * 2; }\n',
        "till.c": '#include "shop.h"\nint pay(void) { return add_tax(1); }\n',
    }
    index(client, files)
    note = client.remember("We decided that add_tax rounds down.", repository="shop").id
    pack = client.pack(diff=diff_of("shop.h", header, header.replace("int", "long")), repository="shop")
    assert [(item.id, item.anchor) for item in pack.items] == [(note, "tax.c:add_tax")]
    for name in ("add_tax", "shop.h:add_tax"):
        answer = client.code.ListCallers(ListCallersRequest(checkout=checkout(), symbol=name))
        assert [hit.symbol.name for hit in answer.hits] == ["pay"] and "closest" not in answer.text
