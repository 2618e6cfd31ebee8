"""Python's manifests."""

import configparser
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from teamlore.services.graph.libraries.library import LANGUAGE, Library, locked, pinned
from teamlore.services.graph.libraries.toml import load_toml

_MOST_SETUP_LINES = 10_000  # configparser is slow to gather many errors
_COMMENT_OR_OPTION = re.compile(r"(?:^|\s)(?:#|--?[a-zA-Z]).*")
# A folder, an archive or a URL, which names no library.
_PLACE = re.compile(r"[./~$]|file:|[\w+.-]+:?/|\S+\.(?:whl|zip|gz)$")
_POETRY_PIN = re.compile(r"(?:==?)? ?(\d[\w.]*)")


def read_pyproject(text: str) -> Iterator[Library]:
    document = load_toml(text)
    project, tools = document.get("project", {}), document.get("tool", {})
    if "requires-python" in project:
        yield Library(LANGUAGE, "python", project["requires-python"])
    poetry = tools.get("poetry", {})
    for group in (poetry, *poetry.get("group", {}).values()):
        for table in ("dependencies", "dev-dependencies"):
            yield from _of_poetry(group.get(table, {}))
    lists = [
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        tools.get("uv", {}).get("dev-dependencies", []),
    ]
    # A table in a group includes another group.
    yield from _of_lines(line for each in lists for line in each if isinstance(line, str))


def read_setup_cfg(text: str) -> Iterator[Library]:
    if text.count("\n") > _MOST_SETUP_LINES:
        raise ValueError(f"it has more than {_MOST_SETUP_LINES:,} lines")
    setup = configparser.ConfigParser(interpolation=None, strict=False)
    setup.read_string(text)
    if python := setup.get("options", "python_requires", fallback=""):
        yield Library(LANGUAGE, "python", python)
    extras = setup["options.extras_require"].values() if "options.extras_require" in setup else ()
    lists = (setup.get("options", "install_requires", fallback=""), *extras)
    yield from _of_lines("\n".join(lists).splitlines())


def read_requirements(text: str) -> Iterator[Library]:
    return _of_lines(text.replace("\\\n", "").splitlines())


def read_lock(text: str) -> Iterator[Library]:
    """Of uv or Poetry. uv also lists the project itself."""
    for package in load_toml(text).get("package", []):
        if "version" in package and not {"editable", "virtual"} & package.get("source", {}).keys():
            yield locked("pypi", canonicalize_name(package["name"]), package["version"])


def read_python_version(text: str) -> Iterator[Library]:
    for line in text.splitlines():
        if line.strip()[:1].isdigit():
            yield pinned(LANGUAGE, "python", line)


def _of_poetry(dependencies: Mapping[str, Any]) -> Iterator[Library]:
    for name, value in dependencies.items():
        for choice in value if isinstance(value, list) else [value]:
            wanted = choice if isinstance(choice, str) else choice.get("version", "")
            if name == "python":
                yield pinned(LANGUAGE, name, wanted)
            else:
                pin = _POETRY_PIN.fullmatch(wanted)
                yield Library("pypi", canonicalize_name(name), wanted, pin[1] if pin else "")


def _of_lines(lines: Iterable[str]) -> Iterator[Library]:
    """One bad line does not hide the others."""
    bad = []
    for line in lines:
        line = _COMMENT_OR_OPTION.sub("", line).strip()
        if not line or _PLACE.match(line):
            continue
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            bad.append(line)
            continue
        pins = [each.version for each in requirement.specifier if each.operator in ("==", "===")]
        version = pins[0] if pins and "*" not in pins[0] else ""
        wanted = requirement.url or str(requirement.specifier)
        yield Library("pypi", canonicalize_name(requirement.name), wanted, version)
    if bad:
        raise ValueError(f"{bad[0][:60]!r} is not a requirement")
