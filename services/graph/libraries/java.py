"""The manifests of Maven and Gradle."""

import re
from collections.abc import Iterator, Mapping
from xml.etree import ElementTree

from teamlore.services.graph.libraries.library import LANGUAGE, Library
from teamlore.services.graph.libraries.toml import load_toml

_EXACT = re.compile(r"\d[\w.-]*")
_PROPERTY = re.compile(r"\$\{([\w.-]+)\}|\$(\w+)")
_DEEPEST_PROPERTY = 4
_LONGEST_VALUE = 200
_JAVA_PROPERTIES = ("maven.compiler.release", "maven.compiler.source", "java.version")

_STRING_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//.*|/\*(?s:.*?)(?:\*/|\Z)""")
_VARIABLE = re.compile(r"""\b(\w{1,99}) ?= ?["'](\d[\w.-]*)["']""")
_COORDINATES = re.compile(
    r"""(?:[iI]mplementation|[aA]pi|[cC]ompile|Only|Processor|classpath|kapt|ksp|[pP]latform|mavenBom)[\s(]{1,40}
    (?: ["']([\w.-]+):([\w.-]+)(?::([^"':@\n]{1,99}))?[^"'\n]{0,99}["']
      | group\ ?[:=]\ ?["']([\w.-]+)["'],\ ?name\ ?[:=]\ ?["']([\w.-]+)["']
        (?:,\ ?version\ ?[:=]\ ?["']([^"'\n]{1,99})["'])? )""",
    re.VERBOSE,
)
_GRADLE_JAVA = re.compile(
    r"(?:JavaLanguageVersion\.of|jvmToolchain|sourceCompatibility)[ =('\"]{1,9}"
    r"(?:JavaVersion\.VERSION_)?(\d[\d._]*)"
)


def read_pom(text: str) -> Iterator[Library]:
    if "<!ENTITY" in text:  # they can read files, or grow without bound
        raise ValueError("XML entities are not read")
    project = ElementTree.fromstring(text.lstrip())
    properties = {
        each.tag.rpartition("}")[2]: (each.text or "").strip() for each in project.iterfind("{*}properties/*")
    }
    for name in ("groupId", "version"):
        inherited = project.findtext(f"{{*}}parent/{{*}}{name}", "")
        properties[f"project.{name}"] = project.findtext(f"{{*}}{name}", inherited).strip()
    if java := next((properties[name] for name in _JAVA_PROPERTIES if name in properties), ""):
        yield _java(_filled(java, properties))
    # What a parent manages gives the version of a dependency that names none, as any pin does.
    for each in (*project.iterfind("{*}parent"), *project.iterfind(".//{*}dependency")):
        fields = (each.findtext(f"{{*}}{name}", "") for name in ("groupId", "artifactId", "version"))
        yield _library(*(_filled(field.strip(), properties) for field in fields))


def read_gradle(text: str) -> Iterator[Library]:
    """A build file is a program. This reads what it spells out."""
    text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text)
    variables: dict[str, str] = {}
    for name, value in _VARIABLE.findall(text):
        variables[name] = value if variables.get(name, value) == value else f"${name}"
    for found in _COORDINATES.findall(text):
        group, artifact, wanted = found[:3] if found[0] else found[3:]
        yield _library(group, artifact, _filled(wanted, variables))
    yield from map(_java, _GRADLE_JAVA.findall(text))


def read_version_catalog(text: str) -> Iterator[Library]:
    catalog = load_toml(text)
    for value in catalog.get("libraries", {}).values():
        details = {"module": value} if isinstance(value, str) else value
        group, artifact, *rest = (details.get("module") or f"{details['group']}:{details['name']}").split(":")
        wanted = rest[0] if rest else details.get("version", "")
        if isinstance(wanted, dict) and "ref" in wanted:
            wanted = catalog["versions"][wanted["ref"]]
        if isinstance(wanted, dict):
            wanted = wanted.get("strictly") or wanted.get("require", "")
        yield _library(group, artifact, wanted)


def _library(group: str, artifact: str, wanted: str) -> Library:
    return Library("maven", f"{group}:{artifact}", wanted, wanted if _EXACT.fullmatch(wanted) else "")


def _java(wanted: str) -> Library:
    """A release of Java is one number, and `1.8` is 8."""
    release = wanted.replace("_", ".").removeprefix("1.")
    return Library(LANGUAGE, "java", wanted, release if release.isdecimal() else "")


def _filled(text: str, values: Mapping[str, str]) -> str:
    for _ in range(_DEEPEST_PROPERTY):
        text = _PROPERTY.sub(
            lambda found: values.get(found[1] or found[2], found[0])[:_LONGEST_VALUE], text[:_LONGEST_VALUE]
        )
    return text
