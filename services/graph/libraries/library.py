"""What a manifest says of one library, and what its version ranges mean."""

import re
from contextlib import suppress
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

LANGUAGE = "language"  # the ecosystem of python, node, go, java and rust themselves

_WHOLE_VERSION = re.compile(r"[=v ]*(\d+\.\d+\.\d+(?:[-+.]?[a-zA-Z0-9][\w.+-]*)?)")
_RELEASE = re.compile(r"v?(\d+(?:\.\d+)*)(?:\+.*|[.-](?:final|release|ga|jre|android))?", re.IGNORECASE)
_BOUND = re.compile(r"\s*([<>=!~^]*)\s*v?(\d+(?:\.\d+)*)((?:\.[xX*])*)(?:[-+]?[a-zA-Z][\w.-]*|-\d+)?\s*,?")
# A scope that says `redis@7` means the server, whose version its client library does not share.
_CLIENTS_OF_SERVERS = {
    *("mariadb", "mongodb", "mysql", "neo4j", "postgres", "postgresql", "sqlite", "sqlite3"),
    *("elasticsearch", "kafka", "memcached", "minio", "nats", "redis", "valkey"),
    *("consul", "docker", "etcd", "kubernetes", "vault"),
}


class Library(NamedTuple):
    ecosystem: str
    name: str
    wanted: str = ""  # as the manifest writes it
    version: str = ""  # if it is exact
    direct: bool = True  # or it comes from a lock


def pinned(ecosystem: str, name: str, wanted: str) -> Library:
    """Where three numbers alone mean that version. `20` or `3.12` could be any of its releases."""
    exact = _WHOLE_VERSION.fullmatch(wanted.strip())
    return Library(ecosystem, name, wanted.strip(), exact[1] if exact else "")


def locked(ecosystem: str, name: str, version: str) -> Library:
    return Library(ecosystem, name, "", version, direct=False)


def short_name(name: str) -> str:
    """`gin` of `github.com/gin-gonic/gin/v2`, `guava` of `com.google.guava:guava`, and `a-b` of `A_b`."""
    if not name.startswith("@"):
        name = re.split(r"[:/]", re.sub(r"/v\d+$", "", name))[-1]
    return re.sub(r"[-_.]+", "-", name.lower())


def technology_version(library: Library) -> str:
    """Empty unless scopes, which compare as Python does, would read it as it is meant."""
    if library.name in _CLIENTS_OF_SERVERS:
        return ""
    if library.ecosystem == "pypi":
        with suppress(InvalidVersion):
            return str(Version(library.version))
    return (
        release[1] if (release := _RELEASE.fullmatch(library.version)) and library.version.isascii() else ""
    )


def admits(library: Library, version: str) -> bool:
    """Whether the range that it wants takes this version. A lock may be stale, or hold several."""
    wanted = library.wanted
    # The range of a library named like a secret, such as `next-auth`, may have been taken for one.
    if wanted in ("", "*", "latest") or wanted.startswith("[REDACTED"):
        return True
    try:
        number = Version(version if library.ecosystem == "pypi" else re.split(r"[-+]", version)[0])
        if library.ecosystem == "pypi":
            with suppress(ValueError):  # Poetry's ranges are more like npm's
                return SpecifierSet(wanted).contains(number, prereleases=True)
        bare = "^" if library.ecosystem == "cargo" else "="
        return any(_bounds(each, bare).contains(number, prereleases=True) for each in wanted.split("||"))
    except ValueError:  # a URL, an alias or a workspace
        return False


def _bounds(wanted: str, bare: str) -> SpecifierSet:
    if " - " in wanted:
        wanted = ">=" + wanted.strip().replace(" - ", " <=")
    bounds, place = [], 0
    while place < len(wanted):
        if not (bound := _BOUND.match(wanted, place)):
            raise ValueError("not a range")
        place, number, parts = bound.end(), bound[2], bound[2].split(".")
        operator = bound[1] or ("=" if bound[3] else bare)
        if operator in ("^", "~"):
            first_nonzero = next((count for count, part in enumerate(parts, 1) if int(part)), len(parts))
            fixed = parts[: first_nonzero if operator == "^" else 2]
            bounds += [f">={number}", f"=={'.'.join(fixed)}.*"]
        else:
            bounds.append(f"=={number}.*" if operator in ("=", "==") else operator + number)
    return SpecifierSet(",".join(bounds))
