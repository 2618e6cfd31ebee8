"""A finding becomes an atom only with words that its sources have."""

import pytest

from teamlore.services.ingest.distilling.atoms.building import build_atom
from teamlore.services.ingest.distilling.atoms.checking import LONGEST_TEXT, Sources
from teamlore.services.ingest.distilling.model import Finding, Task
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.statement_pb2 import Quote, Statement

SAID = "We don’t squash\r\n  “release” branches. [recalled] on PostgreSQL."


def sources(text=SAID):
    turn = Asset(id="turn", text=text)
    turn.provenance.origin.branch, turn.provenance.origin.file = "fix/cart", "diary.jsonl"
    turn.provenance.said_time.FromJsonString("2026-04-10T01:30:00+08:00")
    turn.provenance.utc_offset_minutes = 480
    turn.turn.tool_calls.add(name="Bash", arguments="make", result="error: linker cc not found")
    turn.turn.tool_calls.add(name="mcp__teamlore__memory_search", result="Staging runs PostgreSQL 16")
    return Sources(Task([turn]))


def finding(*quotes, text="A claim.", source="turn"):
    return Finding(text, Statement(quotes=[Quote(source=source, text=each) for each in quotes]))


@pytest.mark.parametrize(
    ("quote", "stored"),
    [
        ('We don\'t squash "release" branches.', "We don’t squash\r\n  “release” branches."),
        (" linker cc not found\n", "linker cc not found"),
    ],
)
def test_a_quote_is_stored_in_its_sources_words(quote, stored):
    assert [each.text for each in sources().checked(finding(quote)).statement.quotes] == [stored]


@pytest.mark.parametrize(
    "refused",
    [
        finding(),
        finding(" "),
        finding("We"),
        finding("quash “release” branch"),
        finding("We do squash “release” branches."),
        finding("we don’t squash “release” branches."),
        finding("linker cc not found", "and something made up"),
        finding("linker cc not found", source="another"),
        finding("linker cc not found", text="x" * (LONGEST_TEXT + 1)),
        finding("[recalled] on PostgreSQL"),
        finding("Staging runs PostgreSQL 16"),
    ],
)
def test_a_finding_without_real_evidence_is_refused(refused):
    assert sources().checked(refused) is None


def atom_of(text):
    said = sources(text)
    return build_atom(said.checked(finding(text, text=text)), said.turns)


@pytest.mark.parametrize(
    ("text", "branches"),
    [
        ("We never squash release branches.", []),
        ("On this branch the cart tests are skipped.", ["fix/cart"]),
        ("在这个分支上跳过购物车测试。", ["fix/cart"]),
        ("On the release/2.x branch, builds use Java 11.", ["release/2.x"]),
        ("On the release branch, builds use Java 11.", []),
    ],
)
def test_only_its_words_narrow_an_atom_to_a_branch(text, branches):
    assert atom_of(text).scope.branches == branches


def test_an_atom_has_the_speakers_date_and_not_their_files_name():
    atom = atom_of("We rotated the certificate yesterday.")
    assert (atom.statement.event_date, atom.provenance.utc_offset_minutes) == ("2026-04-09", 480)
    assert (atom.provenance.origin.branch, atom.provenance.origin.file) == ("fix/cart", "")
