import pytest

from tests.harness.people import Company


@pytest.fixture
def firm(embedded):
    """`company` in one mode, for rules that do not depend on the database or on replicas."""
    with Company(embedded) as company:
        yield company
