"""Which repositories use a library, and which versions a branch is known to have."""

import json

from sqlalchemy import create_engine, select

from teamlore.db.libraries import technologies_of
from teamlore.db.tables.catalog import assets
from teamlore.v1.graph_pb2 import DeleteCodeBranchRequest, FindLibraryUsersRequest
from tests.harness.code import index


def users(client, library, **request):
    found = client.graph.FindLibraryUsers(FindLibraryUsersRequest(library=library, **request)).users
    return [(user.name, use.version, use.path) for user in found for use in user.uses]


def test_uses_follow_each_branch_and_show_only_readable_graphs(company):
    ana, bo = company.user("ana", "core"), company.user("bo", "core")
    files = {"a.py": "", "requirements.txt": "\ufefftyping_extensions==4.9.0\r\n", "package.json": "{"}
    first = index(ana, files, visibility="team")
    assert [problem.partition(":")[0] for problem in first.problems] == ["package.json"]
    index(ana, {"a.go": "", "go.mod": "require example.com/typing-extensions/v2 v2.0.1"}, "private")
    shop = [("shop", "4.9.0", "requirements.txt")]
    assert users(bo, "Typing.Extensions") == shop
    assert users(ana, "typing-extensions") == [*shop, ("private", "v2.0.1", "go.mod")]
    assert users(ana, "example.com/typing-extensions") == [("private", "v2.0.1", "go.mod")]
    assert not index(ana, files | {"b.py": ""}).problems  # no manifest changed, so none was read
    index(ana, files, branch="next")
    assert users(bo, "typing-extensions", branch="next") == shop
    index(ana, {"a.py": ""}, branch="next")
    assert (users(bo, "typing-extensions", branch="next"), users(bo, "typing-extensions")) == ([], shop)
    index(ana, files, branch="next")
    ana.graph.DeleteCodeBranch(DeleteCodeBranchRequest(name="shop", branch="next"))
    assert users(bo, "typing-extensions", branch="next") == []


def test_a_technology_is_known_only_if_every_manifest_agrees(local_account):
    def package(**wanted):
        return json.dumps({"dependencies": wanted})

    files = {
        "a/package.json": package(
            react="18.2.0", vue="3.4.0", vite="5.0.0", jsonwebtoken="9.0.2", ms="^2.1.0"
        ),
        "b/package.json": package(react="18.2.0", vue="2.7.0", vite="^4.0.0", password="^1.7.1"),
        "b/yarn.lock": 'indirect@^1:\n  version "1.0.0"\n\npassword@^1.7.1:\n  version "1.7.2"\n',
        ".nvmrc": "v20.11.1",
        "a/index.js": "",
    }
    graph = index(local_account.client, files).graph
    engine = create_engine(f"sqlite:///{local_account.server.auth.data / 'teamlore.db'}")
    with engine.connect() as connection:
        number = connection.scalar(select(assets.c.number).filter_by(id=graph.id))
        assert technologies_of(connection, number, "main") == {
            "react": "18.2.0",
            "jsonwebtoken": "9.0.2",
            "node": "20.11.1",
            "password": "1.7.2",
        }
    engine.dispose()
