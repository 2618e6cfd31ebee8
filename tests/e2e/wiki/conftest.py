import pytest

from tests.harness.people import Company


@pytest.fixture
def people(embedded):
    with Company(embedded) as company:
        yield company


@pytest.fixture
def ana(people):
    return people.user("ana", "shop")


@pytest.fixture
def bo(people):
    return people.user("bo", "shop")
