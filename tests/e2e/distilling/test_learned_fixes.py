"""A fix that one session found comes to the next one that meets the error."""

import pytest

from teamlore.v1.statement_pb2 import STATEMENT_TYPE_FAILED_PATH, STATEMENT_TYPE_FIX
from tests.harness.distilling import atoms, distilled, say
from tests.harness.governing import TEAM
from tests.harness.people import Company, share
from tests.harness.talks import Chat, Messages, stored_turns
from tests.harness.upstream import Call, Reply
from tests.harness.work import DONE, edit, fail, run


def missing(module, folder="/home/ana/shop"):
    return (
        f'Traceback (most recent call last):\n  File "{folder}/cart.py", line 3, in <module>\n'
        f"ModuleNotFoundError: No module named '{module}'"
    )


@pytest.fixture
def firm(embedded):
    with Company(embedded) as company:
        yield company


@pytest.mark.parametrize("kind", [Messages, Chat])
def test_a_fix_is_learned_and_given_through_the_proxy(firm, embedded, upstream, kind):
    ana, _ = firm.user("ana", "shop"), firm.user("bo", "shop")
    model = upstream.script()
    steps = [
        ("pytest", missing("yaml")),
        ("pip install --upgrade setuptools", "Successfully installed setuptools"),
        ("pytest", missing("yaml")),
        ("pip install pyyaml", "Successfully installed pyyaml"),
        ("pytest -q", "4 passed in 0.2s"),
    ]
    model.add(*(Reply("", [Call("shell", {"command": command})]) for command, _ in steps), "All green.")
    talk = kind(embedded, firm.keys["ana"])
    talk.say("Get the suite running.")
    for _, output in steps:
        talk.give(output)
    stored_turns(ana, "All green.")
    distilled(ana)
    found = {each.statement.type: each for each in atoms(ana)}
    fix, failed = found[STATEMENT_TYPE_FIX], found[STATEMENT_TYPE_FAILED_PATH]
    assert (
        len(found) == 2 and fix.usage.how_to_verify == "pytest -q" and "yaml" in fix.statement.error_signature
    )

    def given(name, output):
        model.add(Reply("", [Call("shell", {"command": "make"})]), "Seen.")
        later = kind(embedded, firm.keys[name])
        later.say("ok")
        later.give(output)
        return model.requests[-1].text

    assert "pyyaml" not in given("bo", missing("yaml", "/srv/bo"))
    for each in (fix, failed):
        share(ana, each.id, TEAM)
    ana.wait_until_searchable()
    assert "pyyaml" not in given("bo", missing("toml"))
    text = given("bo", missing("yaml", "/srv/bo"))
    labels = {each.id: text[: text.index(each.id)].rpartition("# ")[2] for each in (fix, failed)}
    assert "pip install pyyaml" in text and labels[fix.id].startswith("known fix")
    assert labels[failed.id].startswith("failed path") and "known fix" not in labels[failed.id]


def test_a_fix_that_is_taken_back_later_is_no_longer_given(firm):
    ana, error = firm.admin, "Error: error:0308010C:digital envelope routines::unsupported"
    lines = ('"webpack": "4.46.0"', '"webpack": "5.61.0"')
    work = [fail("npm run build", error), edit("package.json", *lines), run("npm run build", "built"), DONE]
    say(ana, "Make the build work.", *work, session="s")
    assert "# known fix" in ana.pack(tool_outputs=[error]).text
    say(ana, "No, undo that.", edit("package.json", *lines[::-1]), DONE, session="s")
    text = ana.pack(tool_outputs=[error]).text
    assert "# known fix" not in text and "taken back" in text
