import pytest

from tests.harness.git import commit, git
from tests.harness.hooks import Machine


@pytest.fixture
def machine(tmp_path, local_account):
    return Machine(tmp_path / "a home's $name", local_account.variables)


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "my shop"
    # A hook runs in this folder, and must not import what is in it.
    commit(folder, {"web/cart.js": "", "api/pay.py": "", "json.py": "raise SystemExit(2)"})
    git(folder, "remote", "add", "origin", "git@git.example.com:acme/shop.git")
    return folder
