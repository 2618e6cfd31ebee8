"""Skills from folders and from conversations, and how they reach an agent."""

import asyncio
import os

import pytest

from teamlore.client import AsyncClient
from teamlore.v1.asset_pb2 import KIND_SKILL, KIND_WIKI, STATE_CANDIDATE
from teamlore.v1.collection_pb2 import CreateAssetRequest
from teamlore.v1.distill_pb2 import RerunDistillingRequest
from teamlore.v1.erasure_pb2 import PurgeSessionRequest
from tests.harness import tools
from tests.harness.account import error_line
from tests.harness.distilling import distilled, say
from tests.harness.governing import TEAM, do, edit, require_review
from tests.harness.people import Company, get, listed, reason, share
from tests.harness.traces import sql, tables_holding
from tests.harness.work import DONE, run

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
TEXT = "---\nname: rotate-keys\ndescription: Use when a signing key has leaked.\n---\n"
TEXT += "1. Run scripts/revoke.sh.\n"
FILES = {"scripts/revoke.sh": b"#!/bin/sh\r\nvault revoke\n", "assets/图.png": b"\x89PNG\0\xff", "empty": b""}
RELEASE = [run("git tag v1.4.0"), run("./scripts/deploy.sh staging", "deployed")]
HEALTH = run("curl -fsS https://staging.shop.example/health", "ok")


@pytest.fixture
def firm(embedded):
    with Company(embedded) as company:
        yield company


def folder_of(parent, text=TEXT, files=FILES, name="rotate-keys"):
    for path, data in {"SKILL.md": text.encode() if isinstance(text, str) else text, **files}.items():
        (file := parent / name / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        file.chmod(0o755 if path.endswith(".sh") else 0o644)
    return parent / name


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file())
    return {str(each.relative_to(folder)): (each.read_bytes(), os.access(each, os.X_OK)) for each in files}


def counts(reply):
    return reply.added, reply.updated, reply.known, reply.skipped


def test_a_folder_goes_in_and_comes_out_the_same_in_each_version(company, tmp_path):
    ana = company.admin
    folder = folder_of(tmp_path / "repo/.claude/skills", "\ufeff" + TEXT.replace("\n", "\r\n"))
    (tmp_path / "repo/guide.md").write_text("# Guide\n\nKeys last a year.")
    first = contents(folder)
    assert counts(ana.import_folder(tmp_path / "repo")) == (2, 0, 0, 0)
    assert counts(ana.import_folder(tmp_path / "repo")) == (0, 0, 2, 0)
    (folder / "scripts/revoke.sh").chmod(0o644)
    (folder / "empty").unlink()
    assert counts(ana.import_folder(folder)) == (0, 1, 0, 0)
    assert [each.title for each in listed(ana, kind=KIND_WIKI)] == ["Guide"]
    assert contents(ana.skills.export("rotate-keys", tmp_path / "old", version=1)) == first
    assert contents(ana.skills.export("rotate-keys", tmp_path / "new")) == contents(folder)
    assert counts(ana.import_folder(tmp_path / "new")) == (0, 0, 1, 0)


def test_the_commands(local_account, tmp_path):
    folder = folder_of(tmp_path / "in")
    assert "1 added" in local_account.output("import", folder)
    assert "signing key has leaked" in local_account.output("skill", "list")
    assert "vault revoke" in local_account.output("skill", "show", "rotate-keys", "scripts/revoke.sh")
    mine = folder_of(tmp_path / "out", "mine", {"notes": b"mine"})
    assert "--force" in error_line(local_account.run("skill", "export", "--to", mine.parent))
    assert set(contents(mine)) == {"SKILL.md", "notes"}
    assert "notes" in local_account.run("skill", "export", "--to", mine.parent, "--force").stderr
    assert contents(mine) == contents(folder) | {"notes": (b"mine", False)}


def test_nothing_outside_the_folder_is_read_or_written_and_secrets_stay_behind(firm, tmp_path):
    ana, outside = firm.admin, folder_of(tmp_path, "private", {}, "outside")
    folder = folder_of(
        tmp_path, files={"scripts/go.sh": f"login {TOKEN}".encode(), ".env": b"A=1", ".git/x": b""}
    )
    (folder / "file").symlink_to(outside / "SKILL.md")
    (folder / "folder").symlink_to(outside)
    (folder / "settings").symlink_to(folder / ".env")
    os.mkfifo(folder / "pipe")
    reply = ana.import_folder(folder)
    (script,) = ana.skills.get("rotate-keys").resources
    assert (reply.redactions, len(reply.problems)) == (1, 5) and TOKEN.encode() not in script.data
    (target := tmp_path / "out/rotate-keys").mkdir(parents=True)
    (target / "scripts").symlink_to(outside)
    with pytest.raises(OSError, match="in the way"):
        ana.skills.export("rotate-keys", target.parent, overwrite=True)
    assert list(contents(outside)) == ["SKILL.md"] and not (target / "SKILL.md").exists()


def test_a_bad_folder_is_explained_and_changes_nothing(firm, tmp_path):
    ana = firm.admin
    ana.skills.import_folder(folder_of(tmp_path / "good"))
    bad = {
        "needs a `description`": {"text": "---\nname: rotate-keys\n---\nSteps."},
        "must be YAML": {"text": "---\nname: [\n---\nSteps."},
        "save it as UTF-8": {"text": TEXT.encode("utf-16")},
        "2,000,000 bytes": {"files": {"big": b"0" * 2_000_001}},
        "100 resources": {"files": {str(number): b"" for number in range(101)}},
        "'a:b'": {"files": {"a:b": b""}},
        "cannot be removed": {"files": {"key.bin": b"\xff " + TOKEN.encode()}},
    }
    for number, (message, parts) in enumerate(bad.items()):
        reply = ana.import_folder(folder_of(tmp_path / str(number), **parts))
        assert counts(reply) == (0, 0, 0, 1) and message in reply.problems[0].message
    for name in "ab":
        folder_of(tmp_path / "twins" / name, TEXT + name * (name == "b"))
    assert "rename one" in ana.import_folder(tmp_path / "twins").problems[0].message
    assert [(each.kind, each.version) for each in listed(ana)] == [(KIND_SKILL, 1)]


def test_a_lone_file_keeps_the_files_and_leaves_its_neighbours_documents(firm, tmp_path):
    ana = firm.admin
    ana.skills.import_folder(folder_of(tmp_path))
    saved = folder_of(tmp_path, TEXT + "2. Tell security.\n", {"menu.md": b"# Lunch\n\nSoup."}, "downloads")
    assert counts(ana.import_folder(saved)) == (1, 1, 0, 0)
    assert counts(ana.import_folder(saved / "SKILL.md")) == (0, 0, 1, 0)
    assert len(ana.skills.get("rotate-keys").resources) == 3
    plain = ana.import_folder(folder_of(tmp_path, "# Skills we hire for\n\nSQL.", {}, "hiring"))
    assert plain.format == "markdown" and "no front matter" in plain.problems[0].message


def test_what_agents_accept_is_brought_into_the_format(firm, tmp_path):
    ana = firm.admin
    loose = folder_of(tmp_path, "\n---\ndescription: Use when: a key leaked\n---\nSteps.\n", {}, "Key Drill")
    assert len(ana.import_folder(loose).problems) == 3
    expected = '---\nname: key-drill\ndescription: "Use when: a key leaked"\n---\nSteps.\n'
    assert ana.skills.get("key-drill").text == expected
    ana.collection.CreateAsset(
        CreateAssetRequest(kind=KIND_SKILL, text=TEXT.replace("rotate-keys", "Rotate_Keys"))
    )
    assert (ana.skills.export("Rotate_Keys", tmp_path) / "SKILL.md").read_text() == TEXT


def test_importing_again_respects_what_was_done_here(firm, tmp_path):
    ana, bo, folder = firm.user("ana", "shop"), firm.user("bo", "shop"), folder_of(tmp_path)
    skill = ana.skills.import_folder(folder, repository="shop", visibility="team").skill
    edit(ana, skill.id, "text", text=f"{TEXT}2. Wait.\n")
    assert ana.skills.import_folder(folder).skill.text.endswith("Wait.\n")
    other = ana.skills.import_folder(folder, repository="blog").skill
    assert other.id != skill.id and reason(ana.skills.get, "rotate-keys") == "INVALID_ARGUMENT"
    assert bo.skills.get("rotate-keys").id == skill.id and reason(bo.skills.get, other.id) == "NOT_FOUND"
    do(ana, "Retract", other.id, note="Wrong.")
    assert "stays retracted" in ana.import_folder(folder, repository="blog").problems[0].message
    require_review(firm, "shop")
    assert ana.import_folder(folder_of(tmp_path, f"{TEXT}2. Hurry.\n"), repository="shop").candidates == 1
    assert "Hurry" not in bo.skills.get("rotate-keys").text
    assert counts(ana.import_folder(folder, repository="shop")) == (0, 0, 1, 0)


def test_a_pack_has_the_trigger_and_the_tools_have_the_rest(firm, embedded, tmp_path):
    async def import_twice():
        async with AsyncClient(embedded.url(), firm.keys["admin"]) as client:
            for text in (TEXT, f"{TEXT}2. Tell security.\n"):
                await client.skills.import_folder(folder_of(tmp_path, text))
            return await client.skills.export("rotate-keys", tmp_path / "out")

    ana = firm.admin
    assert contents(asyncio.run(import_twice())) == contents(tmp_path / "rotate-keys")
    ana.wait_until_searchable()
    pack = ana.pack("Our signing key has leaked, what now?").text
    assert "rotate-keys: Use when a signing key has leaked." in pack and "skill_read" in pack
    assert "revoke" not in pack and "Tell security" not in pack
    assert "Tell security" in tools.call(ana, "skill_read", skill="rotate-keys").text
    assert "Tell security" not in tools.call(ana, "skill_read", skill="rotate-keys", version=1).text
    assert (
        "vault revoke" in tools.call(ana, "skill_read", skill="rotate-keys", file="./scripts/revoke.sh").text
    )


def test_a_verified_procedure_is_one_private_candidate_that_gathers_evidence(company, tmp_path):
    ana, bo = company.user("ana", "shop"), company.user("bo", "shop")
    first = say(ana, "Release the shop to staging.", *RELEASE, HEALTH, DONE, visibility="team")
    (skill,) = ana.skills.all()
    assert (skill.name, skill.state) == (
        "release-the-shop-to-staging",
        STATE_CANDIDATE,
    ) and not bo.skills.all()
    assert skill.usage.how_to_verify.startswith("curl") and skill.provenance.derived_from == first[:-1]
    assert skill.name in ana.pack("release the shop to staging").text
    assert "deploy.sh" in tools.call(ana, "skill_read", skill=skill.name).text
    assert ana.skills.import_folder(ana.skills.export(skill.name, tmp_path)).skill.version == 1
    share(ana, skill.id, TEAM)
    again = say(ana, "Ship 1.5.", run("git tag v1.5.0"), run("make notes"), RELEASE[1], DONE)
    ana.distilling.RerunDistilling(RerunDistillingRequest(all=True))
    distilled(ana)
    assert [(each.id, each.text) for each in bo.skills.all()] == [(skill.id, skill.text)]
    assert {each.turn for each in get(ana, skill.id).provenance.evidence} == {first[1], again[1]}


def test_an_unchecked_procedure_must_work_twice_and_goes_with_a_purge(firm, embedded):
    ana, rows = firm.admin, "select count(*) from procedure_runs"
    before = sql(embedded, rows)
    say(ana, "Release the shop to staging.", *RELEASE, DONE, session="one")
    say(ana, "Release the blog.", *RELEASE, DONE, session="elsewhere", repository="blog")
    assert not ana.skills.all()
    say(ana, "Release Quokkaflux to staging.", *RELEASE, DONE, session="two")
    (skill,) = ana.skills.all()
    assert len(skill.provenance.evidence) == 2 and "No check was run" in skill.text
    for session in ("one", "two", "elsewhere"):
        ana.erasure.PurgeSession(PurgeSessionRequest(session=session))
    distilled(ana)
    assert (
        not ana.skills.all() and not tables_holding(embedded, "uokkaflux") and sql(embedded, rows) == before
    )
