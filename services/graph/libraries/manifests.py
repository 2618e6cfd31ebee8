"""What the worker does with a branch's manifests: reads each, and settles ranges by locks and pins."""

import configparser
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from teamlore.code_files import file_name, is_manifest
from teamlore.services.graph.libraries import java, native, node, python
from teamlore.services.graph.libraries.library import Library, admits, short_name, technology_version

MAX_LIBRARIES = 100_000
_LONGEST_TEXT = 250
_MOST_VERSIONS = 100  # of one library in one folder, to try against each range
# Other requirements files pin for one job, such as testing the oldest versions that are allowed.
_MAIN_REQUIREMENTS = re.compile(r"(?:(?:requirements|base|common|main|prod|production|lock)[-_.])+txt")

Reader = Callable[[str], Iterator[Library]]
_READERS: dict[str, Reader] = {
    "pyproject.toml": python.read_pyproject,
    "setup.cfg": python.read_setup_cfg,
    "uv.lock": python.read_lock,
    "poetry.lock": python.read_lock,
    ".python-version": python.read_python_version,
    "package.json": node.read_package,
    "package-lock.json": node.read_package_lock,
    "yarn.lock": node.read_yarn_lock,
    "pnpm-lock.yaml": node.read_pnpm_lock,
    ".nvmrc": node.read_node_version,
    ".node-version": node.read_node_version,
    "go.mod": native.read_go_mod,
    "cargo.toml": native.read_cargo,
    "cargo.lock": native.read_cargo_lock,
    "rust-toolchain.toml": native.read_rust_toolchain,
    "vcpkg.json": native.read_vcpkg,
    "conanfile.txt": native.read_conanfile,
    "pom.xml": java.read_pom,
    "build.gradle": java.read_gradle,
    "build.gradle.kts": java.read_gradle,
    "libs.versions.toml": java.read_version_catalog,
}


class Declared(NamedTuple):
    path: str
    library: Library


def reader_of(path: str) -> Reader | None:
    name = file_name(path)
    is_requirements = name.endswith(".txt") and is_manifest(path)
    return _READERS.get(name, python.read_requirements if is_requirements else None)


def read_manifests(texts: Mapping[str, str]) -> tuple[list[Declared], dict[str, str]]:
    """The libraries, and by path why a manifest could not be read to its end."""
    found: list[Declared] = []
    problems = {}
    for path, text in sorted(texts.items()):
        try:
            for library in reader(text) if (reader := reader_of(path)) else ():
                if len(found) == MAX_LIBRARIES:
                    raise ValueError(f"a branch may name {MAX_LIBRARIES:,} libraries")
                found.append(Declared(path, _checked(library)))
        except (ValueError, ParseError, configparser.Error) as error:
            problems[path] = " ".join(ascii(str(error)[:_LONGEST_TEXT])[1:-1].split())
        except (TypeError, AttributeError, LookupError, RecursionError):
            problems[path] = "it does not have the form that its tool expects"
    return _settled(list(dict.fromkeys(found))), problems


def _checked(library: Library) -> Library:
    texts = (library.name, " ".join(library.wanted.split())[:_LONGEST_TEXT], library.version)
    if not all(len(text) <= _LONGEST_TEXT and text.isprintable() for text in texts):
        raise ValueError("a name or a version is too long, or is not printable")
    return library._replace(name=library.name.lower(), wanted=texts[1])


def _settled(found: list[Declared]) -> list[Declared]:
    """A range takes the one version that it admits, of those in the nearest folder that gives any."""
    exact: dict[tuple[PurePosixPath, str, str], set[str]] = defaultdict(set)
    folders = {path: _folder_of(path) for path, _ in found}
    for path, library in found:
        if library.version and not _is_for_one_job(path):
            exact[folders[path], library.ecosystem, library.name].add(library.version)

    def settle(path: str, library: Library) -> Declared:
        for folder in () if library.version else (folders[path], *folders[path].parents):
            if versions := exact.get((folder, library.ecosystem, library.name)):
                fitting = (
                    [each for each in versions if admits(library, each)]
                    if len(versions) <= _MOST_VERSIONS
                    else []
                )
                return Declared(path, library._replace(version=fitting[0] if len(fitting) == 1 else ""))
        return Declared(path, library)

    direct = [settle(*each) for each in found if each.library.direct]
    told = {(library.ecosystem, library.name, library.version) for _, library in direct}
    return direct + [
        Declared(path, library)
        for path, library in found
        if not library.direct and (library.ecosystem, library.name, library.version) not in told
    ]


def _is_for_one_job(path: str) -> bool:
    return reader_of(path) is python.read_requirements and not _MAIN_REQUIREMENTS.fullmatch(file_name(path))


def _folder_of(path: str) -> PurePosixPath:
    """The one whose code it speaks for."""
    folder = PurePosixPath(path).parent
    return folder.parent if folder.name in ("requirements", "gradle") else folder


def library_rows(texts: dict[str, str]) -> tuple[list[dict[str, object]], dict[str, str]]:
    found, problems = read_manifests(texts)
    rows = [
        {
            **library._asdict(),
            "position": position,
            "path": path,
            "short_name": short_name(library.name),
            "technology_version": technology_version(library),
        }
        for position, (path, library) in enumerate(found)
    ]
    return rows, problems
