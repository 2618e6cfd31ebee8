"""Importing a folder again."""

import random
import shutil

import pytest

from teamlore.client.folders import files_in, send_all
from teamlore.v1.asset_pb2 import STATE_CANDIDATE, TIER_STRONG
from teamlore.v1.erasure_pb2 import PurgeAssetRequest
from teamlore.v1.wiki_pb2 import RemovePageFilesRequest
from tests.harness.account import error_line
from tests.harness.governing import do, require_review, review
from tests.harness.people import get
from tests.harness.wiki import page, pages, titles, write


def text(title, more=""):
    chance = random.Random(title)
    return f"# {title}\n\n{' '.join(f'word{chance.randrange(500)}' for _ in range(40))}.\n\n{more}"


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", {"a.md": text("A", "[B](sub/b.md)"), "sub/b.md": text("B", "Walrus.")})


def test_a_deleted_files_page_goes_and_comes_back_as_it_was(company, docs):
    ana, rae = company.user("ana", "shop"), company.user("rae", "shop", "reviewer")
    ana.import_folder(docs, visibility="team")
    before = review(rae, pages(ana)["B"].id)
    (docs / "sub/b.md").unlink()
    assert [each.id for each in ana.import_folder(docs).sync.removed] == [before.id]
    assert (
        pages(rae).keys() == {"A"} and not page(ana, "A").links and "Walrus" not in str(ana.search("Walrus"))
    )
    assert not ana.import_folder(docs).HasField("sync")
    assert ana.import_folder(write(docs, {"sub/b.md": text("B", "Walrus.")})).added == 1
    assert (pages(rae)["B"].id, pages(rae)["B"].tier) == (before.id, TIER_STRONG)
    assert titles(page(rae, "A").links) == ["B"]


def test_a_moved_file_stays_one_page_edited_or_not(people, ana, docs):
    ana.import_folder(docs, visibility="team")
    b = review(people.user("rae", "shop", "reviewer"), pages(ana)["B"].id).id
    (docs / "sub/b.md").rename(docs / "c.md")
    assert [each.id for each in ana.import_folder(docs).sync.moved] == [b]
    assert (get(ana, b).provenance.origin.file, get(ana, b).tier) == ("docs/c.md", TIER_STRONG)
    (docs / "c.md").unlink()
    reply = ana.import_folder(write(docs, {"new/d.md": text("B", "Narwhal."), "sub/b.md": text("Fresh")}))
    assert (reply.added, reply.updated, list(reply.sync.removed)) == (1, 1, [])
    assert "Narwhal" in get(ana, b).text and pages(ana).keys() == {"A", "B", "Fresh"}
    renamed = docs.rename(docs.with_name("manual"))
    ana.import_folder(write(renamed, {"new/d.md": text("B", "Beluga.")}))
    assert "Beluga" in get(ana, b).text and len(pages(ana)) == 3
    ana.erasure.PurgeAsset(PurgeAssetRequest(id=b, no_wait=True))
    assert ana.import_folder(write(renamed, {"new/d.md": text("B", "Orca.")})).skipped == 1


def test_a_new_file_is_not_taken_for_a_deleted_one(ana, docs):
    ana.import_folder(docs, visibility="team")
    (docs / "sub/b.md").unlink()
    reply = ana.import_folder(write(docs, {"b.md": text("Mine")}))
    assert len(reply.sync.removed) == 1 and pages(ana)["Mine"].access.visibility == 1


def test_a_page_stays_until_its_last_copy_is_gone(ana, docs):
    ana.import_folder(write(docs, {"z.md": text("B", "Walrus.")}))
    (docs / "z.md").unlink()
    assert (
        not ana.import_folder(docs).sync.removed and pages(ana)["B"].provenance.origin.file == "docs/sub/b.md"
    )
    (docs / "sub/b.md").unlink()
    assert ana.import_folder(docs).sync.removed


def test_nothing_is_removed_wrongly(people, ana, bo, docs, tmp_path, monkeypatch):
    hidden = write(docs / ".notes", {"h.md": text("Hidden")})
    ana.import_folder(docs, visibility="team")
    ana.import_folder(hidden)
    ana.import_folder(write(tmp_path / "other/docs", {"o.md": text("Other")}))
    (docs / "sub/b.md").write_bytes(b"\0\xff")
    assert ana.import_folder(docs).skipped == 1
    (docs / "a.md").unlink()
    write(docs, {"sub/c.md": text("C")})
    ana.import_folder(docs / "sub")
    ana.import_folder(docs / "sub/c.md")
    bo.import_folder(docs)
    bo.wiki.RemovePageFiles(RemovePageFilesRequest(machine="any", paths=[str(docs / "a.md")]))

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        send_all(ana, [docs], list(files_in(docs)), {}, interrupt)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("TEAMLORE_MACHINE", "laptop")
        ana.import_folder(docs)
    assert pages(ana).keys() == {"A", "B", "C", "Hidden", "Other"}
    do(people.user("rae", "shop", "reviewer"), "Lock", pages(ana)["A"].id)
    assert [each.id for each in ana.import_folder(docs).sync.locked] == [pages(ana)["A"].id]


def test_what_a_person_archived_or_a_reviewer_never_saw_does_not_come_back_live(people, ana, bo, docs):
    require_review(people, "shop")
    ana.import_folder(write(docs, {"c.md": text("C")}))
    do(ana, "Archive", pages(ana)["A"].id)
    ana.import_file(docs / "sub/b.md", visibility="team")
    away = shutil.copytree(docs, docs.with_name("away"))
    (docs / "a.md").unlink()
    (docs / "sub/b.md").unlink()
    assert len(ana.import_folder(docs).sync.removed) == 1
    ana.import_folder(shutil.copytree(away, docs, dirs_exist_ok=True), visibility="team")
    assert pages(ana).keys() == {"B", "C"} and pages(ana)["B"].state == STATE_CANDIDATE and not pages(bo)


def test_the_command_says_what_it_removed_and_spares_an_empty_folder(local_account, docs):
    local_account.client.import_folder(docs)
    b = pages(local_account.client)["B"].id
    (docs / "sub/b.md").unlink()
    assert f"  {b}  {docs / 'sub/b.md'}\n" in local_account.output("import", docs, "--no-wait")
    (docs / "a.md").unlink()
    assert "nothing was imported or removed" in error_line(local_account.run("import", docs))
    assert pages(local_account.client).keys() == {"A"}
