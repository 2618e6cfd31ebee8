"""Who may have the server fetch what, and when it uses the operator's credentials."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from teamlore.access import DEFAULT, only_membership
from teamlore.errors import TeamloreError, invalid, not_allowed
from teamlore.names import fold
from teamlore.services.graph.remotes.urls import GitUrl, parse_url
from teamlore.settings import Settings
from teamlore.v1.auth_pb2 import Principal

EVERYONE = "*"

_LOGIN = re.compile(r"(https?://)([^/:]*:[^/]+)@([^@]+)")


@dataclass(frozen=True, slots=True)
class Permit:
    url: GitUrl
    login: str = field(default="", repr=False)  # user:password


@dataclass(frozen=True, slots=True)
class _Entry:
    instance: str
    team: str
    prefix: GitUrl

    @property
    def is_private(self) -> bool:
        """A whole host, or everyone, would open all that the credentials can read."""
        return bool(self.prefix.segments) and self.instance != EVERYONE

    def admits(self, principal: Principal) -> bool:
        team = only_membership(principal).team.name
        return self.instance in (EVERYONE, principal.instance) and self.team in ("", team)

    def covers(self, url: GitUrl) -> bool:
        """In any letter case, and by any transport."""
        return f"{url.repository}/".startswith(f"{self.prefix.repository}/")


class AllowList:
    def __init__(self, settings: Settings) -> None:
        self._entries = [_entry(*each) for each in _numbered(settings.git_allow)]
        self._logins = [_login(*each) for each in _numbered(settings.git_credentials)]

    def permit(self, principal: Principal, text: str) -> Permit:
        url = parse_url(text)
        theirs = [each for each in self._entries if each.admits(principal)]
        holding = [each for each in theirs if each.prefix.holds(url)]
        # An entry keeps its repositories from the people of a wider one.
        covering = [each for each in self._entries if each.prefix.segments and each.covers(url)]
        depth = max((len(each.prefix.repository) for each in covering), default=0)
        closest = [each for each in covering if len(each.prefix.repository) == depth]
        if not (url.segments and holding) or (closest and not any(each in theirs for each in closest)):
            raise not_allowed(
                "the server may not fetch that URL for your team; ask its operator to add it to "
                "TEAMLORE_GIT_ALLOW, or index a clone"
            )
        logins = [each for each in self._logins if each.url.holds(url)]
        if not logins or not any(each.is_private for each in holding):
            return Permit(url)
        return Permit(url, max(logins, key=lambda each: len(each.url.segments)).login)


def _numbered(setting: str) -> list[tuple[int, str]]:
    return list(enumerate(filter(None, map(str.strip, re.split(r"[,\s]", setting))), 1))


def _entry(number: int, text: str) -> _Entry:
    who, _, prefix = text.rpartition("=")
    instance, _, team = who.partition("/")
    entry = _Entry(fold(instance) or DEFAULT, fold(team), _parsed("ALLOW", number, prefix))
    if entry.prefix.scheme in ("ssh", "file") and not entry.is_private:
        raise invalid(
            f"TEAMLORE_GIT_ALLOW, entry {number}: an SSH or file entry needs a path, and one instance"
        )
    return entry


def _login(number: int, text: str) -> Permit:
    if not (match := _LOGIN.fullmatch(text)):
        raise invalid(f"TEAMLORE_GIT_CREDENTIALS, entry {number}: write it as https://USER:TOKEN@HOST")
    return Permit(_parsed("CREDENTIALS", number, match[1] + match[3]), unquote(match[2]))


def _parsed(setting: str, number: int, text: str) -> GitUrl:
    try:
        return parse_url(text)
    except TeamloreError as error:
        raise invalid(f"TEAMLORE_GIT_{setting}, entry {number}: {error.message}") from None
