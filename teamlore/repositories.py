"""A project is known by its git remote, never by its folder's name."""

import re

LOCAL = "local/"  # starts the name of a repository that has no remote

_URL = re.compile(r"[a-z][a-z0-9+]*://(?:[^/]*@)?(?P<host>[^/]*?)(?::\d+)?/(?P<path>[^?#]*).*", re.DOTALL)
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:@]+):(?P<path>.+)", re.DOTALL)
# Hosts that serve SSH under another name than HTTPS.
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
# Azure DevOps also gives each its own path.
_AZURE = re.compile(r"(?:ssh\.)?dev\.azure\.com/(?:v3/)?([^/]+/[^/]+)/(?:_git/)?([^/]+)")


def canonical_repository(remote: str) -> str:
    """`host/path` for any form of a remote, without its user, password or port. A plain name stays."""
    name = remote.strip().lower()
    if match := _URL.fullmatch(name) or _SCP.fullmatch(name):
        name = f"{_SSH_HOSTS.get(match['host'], match['host'])}/{match['path'].lstrip('/')}"
    name = name.rstrip("/").removesuffix(".git").rstrip("/")
    return f"dev.azure.com/{azure[1]}/{azure[2]}" if (azure := _AZURE.fullmatch(name)) else name


def without_host(repository: str) -> str:
    """`acme/shop` of a canonical name. A bare `shop` could be anyone's, so it keeps its host."""
    host, _, path = repository.partition("/")
    return path if "/" in path and ("." in host or host == "localhost") else repository


def branch_name(ref: str) -> str:
    return ref.strip().removeprefix("refs/heads/")
