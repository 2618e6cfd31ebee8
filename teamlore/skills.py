"""What a Skill is made of, and what its SKILL.md says about itself."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from teamlore.errors import TeamloreError, invalid
from teamlore.front_matter import split_front_matter
from teamlore.names import fold
from teamlore.summaries import summary_of

SKILL_FILE = "SKILL.md"
MAX_NAME_LENGTH = 64
MAX_PATH_LENGTH = 255
MAX_RESOURCES = 100
MAX_RESOURCE_BYTES = 2_000_000
MAX_TRIGGER_LENGTH = 1024
HOW_TO_LOAD = (
    "skill: only its name and trigger. For its steps use skill_read ID, or `teamlore skill show ID`."
)
_NAME = re.compile(r"\w[\w.-]*")  # it has to serve as a folder's name
_NOT_IN_A_PATH = frozenset('\\:*?"<>|')
_BEFORE_THE_HEADER = "\ufeff \r\n"
_NAME_LINE = re.compile(r"^name:[^\r\n]*", re.IGNORECASE | re.MULTILINE)
# Agents read such a value, though YAML does not.
_UNQUOTED_COLON = re.compile(r"""^([\w-]+: +)(?![ '"|>\[{])(?=[^\r\n]*: )([^\r\n]*)""", re.MULTILINE)


class SkillHeader(NamedTuple):
    name: str
    description: str


def header_of(text: str) -> SkillHeader:
    """A field that is missing is empty."""
    fields, _ = split_front_matter(text.lstrip(_BEFORE_THE_HEADER))
    values = (fields.get(name) for name in SkillHeader._fields)
    # YAML's escapes can spell half a character.
    return SkillHeader(
        *(each.strip().encode(errors="replace").decode() if isinstance(each, str) else "" for each in values)
    )


def trigger_of(text: str) -> str:
    """When to use it, in one line."""
    return " ".join(header_of(text).description.split())[:MAX_TRIGGER_LENGTH] or summary_of(text)


def card_of(text: str) -> str:
    """All of a Skill that is given unasked."""
    name = header_of(text).name[:MAX_NAME_LENGTH]
    return f"{name}: {trigger_of(text)}" if name else trigger_of(text)


def check_header(text: str, name: str) -> None:
    header = header_of(text)
    if not all(header):
        raise invalid("a SKILL.md must open with YAML front matter that has `name` and `description`")
    if len(header.name) > MAX_NAME_LENGTH or not _NAME.fullmatch(header.name):
        raise invalid(f"a Skill's name must be 1 to {MAX_NAME_LENGTH} letters, digits or any of . - _")
    if header.name != name:
        raise invalid("the `name` in the front matter must be the Skill's own, which never changes")


def has_front_matter(text: str) -> bool:
    return text.lstrip(_BEFORE_THE_HEADER).startswith("---")


def standard_name(name: str) -> str:
    """As the Agent Skills format wants it: lower-case letters and digits, with single hyphens between."""
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:MAX_NAME_LENGTH].rstrip("-")


def standardised(text: str, default_name: str) -> tuple[str, list[str]]:
    """A SKILL.md that any reader of the format takes, and what was wrong. A sound one is unchanged."""
    opened, remarks = text.lstrip(_BEFORE_THE_HEADER), []
    _, body = split_front_matter(opened)
    head = opened[: len(opened) - len(body)]
    if not any(header_of(head)):
        quoted = _UNQUOTED_COLON.sub(
            lambda each: each[1] + json.dumps(each[2].strip(), ensure_ascii=False), head
        )
        if not any(header_of(quoted)):
            raise invalid(
                f"the front matter of {SKILL_FILE} must be YAML between two `---` lines, with a `description`"
            )
        head, remarks = quoted, ["a value with a colon in its front matter was put in quotes"]
    header = header_of(head)
    if not header.description:
        raise invalid(
            f"the front matter of {SKILL_FILE} needs a `description` that says when to use the Skill"
        )
    if (name := standard_name(header.name or default_name)) != header.name:
        line, newline = f"name: {name}", "\r\n" if "\r\n" in head else "\n"
        head, count = _NAME_LINE.subn(line, head, count=1)
        head = head if count else head.replace("\n", f"\n{line}{newline}", 1)
        remarks.append(f"it is named {name}, since the format wants a name of lower-case words and hyphens")
    if text.removeprefix("\ufeff") != opened:
        remarks.append("blank lines before its front matter were removed")
    text = head + body if remarks else text
    check_header(text, name)
    if len(header.description) > MAX_TRIGGER_LENGTH:
        remarks.append(f"its description is over {MAX_TRIGGER_LENGTH:,} characters, which some agents refuse")
    return text, remarks


def check_size(files: int, size: int) -> None:
    if files > MAX_RESOURCES or size > MAX_RESOURCE_BYTES:
        raise TeamloreError(
            "TOO_LARGE", f"a Skill may have {MAX_RESOURCES} resources, of {MAX_RESOURCE_BYTES:,} bytes in all"
        )


def check_paths(paths: Sequence[str]) -> None:
    """Each must stay inside the Skill's folder, and be a file of its own on any system."""
    for path in paths:
        is_plain = len(path) <= MAX_PATH_LENGTH and path.isprintable() and _NOT_IN_A_PATH.isdisjoint(path)
        steps = fold(path).split("/")
        if not is_plain or any(not step or step.endswith((".", " ")) or step == ".git" for step in steps):
            raise invalid(
                f"a resource's path must be like scripts/check.sh: inside the Skill's folder, at most "
                f"{MAX_PATH_LENGTH} characters, and without any of {' '.join(sorted(_NOT_IN_A_PATH))}"
            )
    files = {PurePosixPath(fold(path)) for path in [*paths, SKILL_FILE]}
    if len(files) <= len(paths) or any(folder in files for file in files for folder in file.parents):
        raise invalid("a resource's path, whatever its letter case, is that of another, a folder or SKILL.md")
