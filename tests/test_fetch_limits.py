"""A fetch that is too large or too slow is ended, and leaves nothing."""

import random

import pytest

from teamlore.errors import TeamloreError
from teamlore.services.graph.remotes import commits, folders, git
from teamlore.services.graph.remotes.allowing import Permit
from teamlore.services.graph.remotes.urls import parse_url
from tests.harness.git import GitHost, commit


@pytest.mark.parametrize(
    ("limit", "value", "reason"),
    [("MAX_FETCH_BYTES", 50_000, "TOO_LARGE"), ("MAX_SECONDS", 0, "DEADLINE_EXCEEDED")],
)
async def test_a_fetch_past_a_limit_fails(tmp_path, monkeypatch, limit, value, reason):
    monkeypatch.setattr(git, limit, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    commit(tmp_path / "open/shop", {"picture.png": random.Random(1).randbytes(100_000)})
    with GitHost(tmp_path) as host, pytest.raises(TeamloreError) as caught:
        if limit == "MAX_SECONDS":
            host.is_answering.clear()
        url = parse_url(f"{host.url}/open/shop")
        async with folders.private_folder() as folder:
            folders.remove_abandoned()  # which spares one that is in use
            await commits.fetch(git.Git(folder, Permit(url)), url.text, "")
    assert caught.value.reason == reason and not folder.exists()
