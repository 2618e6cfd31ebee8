import pytest

from teamlore.v1.auth_pb2 import CreateTaskRequest


@pytest.fixture
def server(request):
    """One mode, unless a test asks for more."""
    return request.getfixturevalue(getattr(request, "param", "embedded"))


@pytest.fixture
def ana(company):
    return company.user("ana", "core")


@pytest.fixture
def bo(company):
    return company.user("bo", "core")


@pytest.fixture
def task(ana):
    return ana.auth.CreateTask(CreateTaskRequest(task={"goal": "Fix the checkout totals"})).id
