"""JavaScript's manifests."""

import json
import re
from collections.abc import Iterator

from teamlore.services.graph.libraries.library import LANGUAGE, Library, locked, pinned

_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_YARN_ENTRY = re.compile(r'^"?(@?[^@\s"]+)@.*\n {2}version:? "?([^"\s]+)', re.MULTILINE)
_PNPM_ENTRY = re.compile(r"^ {2}'?/?(@?[^@\s']+)@(\d[^:(\s']*)", re.MULTILINE)


def read_package(text: str) -> Iterator[Library]:
    package = json.loads(text)
    for table in _TABLES:
        for name, wanted in (package.get(table) or {}).items():
            yield pinned("npm", name, wanted)
    for table in ("engines", "volta"):
        if isinstance(package.get(table), dict) and "node" in package[table]:
            yield pinned(LANGUAGE, "node", package[table]["node"])


def read_package_lock(text: str) -> Iterator[Library]:
    lock = json.loads(text)
    # Its first format has only `dependencies`, by name. Later ones have `packages`, by folder.
    installed = lock.get("packages") or {
        f"node_modules/{name}": entry for name, entry in lock.get("dependencies", {}).items()
    }
    for folder, entry in installed.items():
        _, is_library, name = folder.rpartition("node_modules/")
        if is_library and "version" in entry:
            yield locked("npm", entry.get("name", name), entry["version"])


def read_yarn_lock(text: str) -> Iterator[Library]:
    for name, version in _YARN_ENTRY.findall(text):
        if version != "0.0.0-use.local":  # a workspace
            yield locked("npm", name, version)


def read_pnpm_lock(text: str) -> Iterator[Library]:
    """Only its keys are needed, and loading megabytes of YAML would take seconds."""
    return (locked("npm", name, version) for name, version in _PNPM_ENTRY.findall(text))


def read_node_version(text: str) -> Iterator[Library]:
    for line in text.splitlines():
        if wanted := line.partition("#")[0].strip():
            yield pinned(LANGUAGE, "node", wanted)
