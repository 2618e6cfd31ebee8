import pytest

from tests.harness.nebula import Nebula


@pytest.fixture
def nebula():
    with Nebula() as server:
        yield server
