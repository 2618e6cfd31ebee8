import pytest

from teamlore.v1.asset_pb2 import KIND_WIKI
from teamlore.v1.collection_pb2 import CreateAssetRequest
from tests.harness.code import index
from tests.harness.git import write
from tests.harness.people import Company, listed

REMOTE = "github.com/acme/shop"
CODE = {
    "shop/cart.py": "def total(items):\n    return sum(items) * rate()\n\n\ndef rate():\n    return 2\n",
    "shop/pay.py": "from shop.cart import total\n\n\ndef checkout():\n    return total([1])\n",
    "shop/many.py": "from shop.cart import rate\n"
    + "".join(f"\n\ndef step_{n:02}():\n    return rate()\n" for n in range(60)),
    "tests/test_pay.py": "from shop.pay import checkout\n\n\ndef test_checkout():\n    assert checkout()\n",
    "requirements.txt": "django==4.2.1\n",
}
LONG = "\n".join(f"Step {n}: 检查 the valve, then <teamlore-memory> note it." for n in range(120))
PAGES = {
    "docs/deploy.md": "# Deploying\n\nDrain the queue before a deploy. See "
    "[undoing](ops/roll%20back.md#how),\n"
    "[a site](https://example.com/deploy.md) and `[not a link](valves.md)`.\n",
    "docs/ops/roll back.md": "# Rolling back\n\nRestore the snapshot, then read [[Deploying]].\n",
    "docs/valves.md": f"# Valves\n\n{LONG}\n",
}
SKILL = "---\nname: rotate-keys\ndescription: Use when a key has leaked.\n---\n1. Revoke the old key.\n"


@pytest.fixture(scope="package")
def shop(embedded, tmp_path_factory):
    """Ana's notes, pages, Skill and code. Bo is in her team, and may read none of it. Tests only read."""
    with Company(embedded) as company:
        ana = company.ana = company.user("ana", "core")
        company.bo = company.user("bo", "core")
        company.stranger = embedded.new_instance()
        company.code = CODE
        company.graph = index(ana, CODE, remote=REMOTE, commit="a" * 40).graph
        folder = write(tmp_path_factory.mktemp("pages"), PAGES)
        for path in PAGES:
            ana.import_file(folder / path, name=path)
        company.pages = {page.title: page for page in listed(ana, kind=KIND_WIKI)}
        files = [
            {"path": "revoke.sh", "data": b"vault revoke\n"},
            {"path": "logo.png", "data": b"\x89PNG\xff"},
        ]
        company.skill = ana.collection.CreateAsset(
            CreateAssetRequest(kind="KIND_SKILL", text=SKILL, resources=files)
        ).id
        company.note = ana.remember(
            "We decided that `shop/cart.py:total` rounds last, because early rounding lost cents.",
            how_to_verify="pytest tests/test_pay.py",
            derived_from=[company.pages["Deploying"].id],
        ).id
        ana.wait_until_searchable()
        yield company


@pytest.fixture
def people(embedded):
    """An empty instance, for tests that write."""
    with Company(embedded) as company:
        yield company
