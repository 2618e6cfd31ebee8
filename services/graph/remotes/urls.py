"""Git URLs, in a form so narrow that git, its server and the allow-list cannot read one differently."""

import re
from dataclasses import dataclass, replace

from teamlore.errors import invalid
from teamlore.repositories import canonical_repository

MAX_URL_LENGTH = 1000

_USER = r"(?:(?P<user>\w[\w.-]*)@)?"
_HOST = r"[a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\]"
_URL = re.compile(
    rf"(?P<scheme>https?|ssh|file)://{_USER}(?P<host>{_HOST})?(?::(?P<port>\d{{1,5}}))?(?P<path>/.*)?",
    re.ASCII,
)
_SCP = re.compile(rf"{_USER}(?P<host>{_HOST}):(?P<path>.*)", re.ASCII)
# A space is the one escape, since Azure DevOps has them in names.
_SEGMENT = re.compile(r"~?\.?\w(?:[\w.+-]|%20)*", re.ASCII)
_PORTS = {"https": 443, "http": 80, "ssh": 22, "file": 0}


@dataclass(frozen=True, slots=True)
class GitUrl:
    text: str
    scheme: str
    user: str  # of SSH
    host: str
    port: int
    segments: tuple[str, ...]  # without a last `.git`
    from_home: bool  # `host:srv` is another folder than `host:/srv`

    @property
    def repository(self) -> str:
        return canonical_repository(self.text)

    def holds(self, other: "GitUrl") -> bool:
        return self == replace(other, text=self.text, segments=other.segments[: len(self.segments)])


def parse_url(text: str) -> GitUrl:
    """No error repeats the URL, which may hold a password."""
    text = text.strip()
    if re.match(r"(?i)https?://[^/]*@|\w+://[^/:]*:[^/]*@", text[:MAX_URL_LENGTH]):
        raise invalid("leave the user and password out of the URL; the server fetches with its own")
    match = len(text) <= MAX_URL_LENGTH and (_URL if "://" in text else _SCP).fullmatch(text)
    if match:
        parts = {"scheme": "ssh", "port": ""} | match.groupdict(default="")
        scheme, path = parts["scheme"], parts["path"].removeprefix("/").removesuffix("/")
        segments = tuple(path.removesuffix(".git").split("/")) if path else ()
        # A server takes `shop.git/.git` for `shop`, while a restriction on `shop` would not.
        is_plain = all(_SEGMENT.fullmatch(each) and not each.lower().endswith(".git") for each in segments)
        if is_plain and bool(parts["host"]) != (scheme == "file"):
            port = int(parts["port"] or _PORTS[scheme])
            from_home = scheme == "ssh" and not parts["path"].startswith("/")
            return GitUrl(text, scheme, parts["user"], parts["host"].lower(), port, segments, from_home)
    raise invalid(
        "that is not a git URL such as https://example.com/acme/shop.git or git@example.com:acme/shop.git"
    )
