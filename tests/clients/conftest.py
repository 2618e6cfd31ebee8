"""The real clients. Only `make test-clients` collects these tests."""

import os

import pytest

from tests.harness.clients import LAUNCHED
from tests.harness.git import commit, git

REMOTE = "git@git.example.com:acme/shop.git"

collect_ignore_glob = [] if LAUNCHED in os.environ else ["*"]


@pytest.fixture
def server(embedded):
    return embedded


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "shop"
    commit(folder, {"cart.py": "TOTAL = 0\n", "AGENTS.md": "Use tabs.\n", "CLAUDE.md": "Use tabs.\n"})
    git(folder, "remote", "add", "origin", REMOTE)
    return folder


@pytest.fixture
def model(upstream):
    """Scripts the model. A client's own calls, as for a title, offer no tools and use up no reply."""

    def script(*replies):
        waiting = list(replies)

        def answer(received):
            if not (received.protocol and received.json.get("tools") and waiting):
                return "<summary>ok</summary>"
            reply = waiting.pop(0)
            return reply(received) if callable(reply) else reply

        return upstream.script(then=answer)

    return script
