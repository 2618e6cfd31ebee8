import pytest

from tests.harness.people import Company
from tests.harness.tencentdb import OLD_IDS, open_door


@pytest.fixture
def firm(embedded):
    """Ana and Bo are in the team `core`."""
    with Company(embedded) as company:
        company.user("ana", "core")
        company.user("bo", "core")
        yield company


@pytest.fixture
def ana(firm):
    return open_door(firm, "ana", **OLD_IDS)


@pytest.fixture
def bo(firm):
    return open_door(firm, "bo", **OLD_IDS)
