"""The manifests of Go, Rust, C and C++."""

import json
import re
from collections.abc import Iterator

from teamlore.services.graph.libraries.library import LANGUAGE, Library, locked, pinned
from teamlore.services.graph.libraries.toml import load_toml

_CARGO_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")
_CONAN_REFERENCE = re.compile(r"([\w.+-]+)/(\[[^\]]*\]|[^@#\s]+)")


def read_go_mod(text: str) -> Iterator[Library]:
    directives = list(_go_directives(text))
    replaced = {words[0] for verb, words, _ in directives if verb == "replace"}
    for verb, words, comment in directives:
        if verb == "go":  # the least that builds it
            yield Library(LANGUAGE, "go", f">={words[0]}")
        elif verb == "toolchain":
            yield pinned(LANGUAGE, "go", words[0].removeprefix("go"))
        elif verb == "require":
            name, version = words
            yield Library("go", name, version, "" if name in replaced else version, "indirect" not in comment)


def _go_directives(text: str) -> Iterator[tuple[str, list[str], str]]:
    block = ""
    for line in text.splitlines():
        code, _, comment = line.partition("//")
        words = code.replace('"', "").replace("(", " ( ").split()
        if words[-1:] == ["("]:
            block = words[0]
        elif words[-1:] == [")"]:
            block = ""
        elif words:
            yield (block, words, comment) if block else (words[0], words[1:], comment)


def read_cargo(text: str) -> Iterator[Library]:
    cargo = load_toml(text)
    for section in (cargo, cargo.get("workspace", {}), *cargo.get("target", {}).values()):
        if isinstance(rust := section.get("package", {}).get("rust-version"), str):
            yield Library(LANGUAGE, "rust", f">={rust}")
        for table in _CARGO_TABLES:
            for alias, value in section.get(table, {}).items():
                details = {"version": value} if isinstance(value, str) else value
                name, wanted = details.get("package", alias), details.get("version", "")
                # To Cargo, `1.2.3` means `^1.2.3`.
                yield (
                    pinned("cargo", name, wanted)
                    if wanted.startswith("=")
                    else Library("cargo", name, wanted)
                )


def read_cargo_lock(text: str) -> Iterator[Library]:
    for package in load_toml(text).get("package", []):
        if "source" in package:  # the workspace's own crates have none
            yield locked("cargo", package["name"], package["version"])


def read_rust_toolchain(text: str) -> Iterator[Library]:
    if channel := load_toml(text).get("toolchain", {}).get("channel"):
        yield pinned(LANGUAGE, "rust", channel)


def read_vcpkg(text: str) -> Iterator[Library]:
    manifest = json.loads(text)
    pins = {
        override["name"]: value.partition("#")[0]
        for override in manifest.get("overrides", [])
        for field, value in override.items()
        if field.startswith("version")
    }
    for section in (manifest, *manifest.get("features", {}).values()):
        for value in section.get("dependencies", []):
            details = {"name": value} if isinstance(value, str) else value
            wanted = f">={details['version>=']}" if "version>=" in details else ""
            yield Library("vcpkg", details["name"], wanted, pins.get(details["name"], ""))


def read_conanfile(text: str) -> Iterator[Library]:
    section = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            section = line
        elif "requires]" in section and (reference := _CONAN_REFERENCE.match(line)):
            name, wanted = reference.groups()
            yield Library("conan", name, wanted, "" if wanted.startswith("[") else wanted)
