"""Who may have which URL fetched, and with what credentials. Nothing is fetched."""

import pytest

from teamlore.errors import TeamloreError
from teamlore.services.graph.remotes.allowing import AllowList
from teamlore.settings import Settings
from teamlore.v1.auth_pb2 import Principal

ALLOW = """*=https://git.example, https://git.example/acme git@git.example:acme
    default/pay=https://git.example/acme/ledger.git  other=https://git.example/theirs https://second.example/acme"""
LOGINS = "https://bot:wide@git.example https://bot:a%2Cb@git.example/theirs"


def outcome(url, instance="default", team="core", allow=ALLOW):
    """The login that is used, or why it is refused."""
    principal = Principal(instance=instance, memberships=[{"team": {"name": team}}])
    try:
        return AllowList(Settings(git_allow=allow, git_credentials=LOGINS)).permit(principal, url).login
    except TeamloreError as error:
        assert "hunter2" not in error.message
        return error.reason


def test_an_empty_list_allows_nothing():
    assert outcome("https://git.example/acme/shop", allow="") == "NOT_ALLOWED"


def test_credentials_go_only_with_an_entry_that_names_a_path_on_their_host():
    for url in ("https://git.example/acme/shop.git", "https://GIT.example:443/acme/shop/"):
        assert outcome(url) == "bot:wide"
    assert outcome("https://git.example/theirs/app", "other") == "bot:a,b"
    for url in (
        "https://git.example/acme-labs/shop",
        "https://git.example/ACME/shop",
        "https://second.example/acme/a",
    ):
        assert outcome(url) == ""
    assert outcome("git@git.example:acme/shop.git") == ""
    assert (
        outcome("git@git.example:/acme/shop") == outcome("ssh://git@git.example/acme/shop") == "NOT_ALLOWED"
    )


def test_an_entry_keeps_its_repositories_from_other_instances_and_teams():
    assert outcome("https://git.example/acme/ledger", team="pay") == "bot:wide"
    for url in (
        "https://git.example/acme/ledger",
        "https://git.example/acme/Ledger.git/",
        "git@git.example:acme/ledger",
    ):
        assert outcome(url) == outcome(url, "other", "pay") == "NOT_ALLOWED"
    assert outcome("https://git.example/theirs/app") == "NOT_ALLOWED"
    assert outcome("https://second.example/acme/a", "other") == "NOT_ALLOWED"


@pytest.mark.parametrize(
    "url",
    [
        "http://git.example/acme/shop",
        "https://git.example:8443/acme/shop",
        "https://git.example.other.example/acme/shop",
        "https://git.example./acme/ledger",
        "https://second.example/acme-labs/shop",
        "https://git.example",
        "root@git.example:acme/shop",
        "file:///srv/git/shop",
    ],
)
def test_what_is_not_listed_is_refused(url):
    assert outcome(url) == "NOT_ALLOWED"


@pytest.mark.parametrize(
    "url",
    [
        *(
            f"https://git.example/acme/{path}"
            for path in (
                "../x",
                "%2e%2e/x",
                "a%2Fb",
                "./ledger",
                "/ledger",
                "ledger/.git",
                "ledger.git.git",
                "a?b",
                "a#b",
            )
        ),
        "https://git.example/acme/a\nb",
        "https://git.example\\acme/shop",
        "https://git.example/acme/ｓhop",
        "https://ana:hunter2@git.example/acme/shop",
        "https://hunter2@git.example/acme/shop",
        "ssh://git:hunter2@git.example/acme/shop",
        "ssh://-option/acme/shop",
        "git@git.example:-option",
        "--option=value",
        "ext::command",
        "/srv/git/shop",
        "https://git.example/acme/" + "a" * 1000,
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(url):
    assert outcome(url) == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    "setting",
    [
        {"git_allow": "git.example"},
        {"git_allow": "https://ana:hunter2@git.example"},
        {"git_allow": "ssh://git@git.example"},
        {"git_allow": "*=file:///srv/git"},
        {"git_credentials": "hunter2"},
        {"git_credentials": "https://ana:hunter2@git.example/../a"},
    ],
)
def test_a_bad_setting_is_named_without_its_value(setting):
    with pytest.raises(TeamloreError, match=f"TEAMLORE_{next(iter(setting)).upper()}, entry 1") as caught:
        AllowList(Settings(**setting))
    assert "hunter2" not in caught.value.message
