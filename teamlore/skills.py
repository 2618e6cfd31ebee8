"""What a SKILL.md says about itself."""

import re
from typing import NamedTuple

from teamlore.errors import invalid
from teamlore.front_matter import split_front_matter
from teamlore.summaries import summary_of

MAX_NAME_LENGTH = 64
MAX_TRIGGER_LENGTH = 1024
HOW_TO_LOAD = "skill: only its name and trigger. For its steps use skill_read ID, or `teamlore skill show ID`."
_NAME = re.compile(r"\w[\w.-]*")  # it has to serve as a folder's name


class SkillHeader(NamedTuple):
    name: str
    description: str


def header_of(text: str) -> SkillHeader:
    """A field that is missing is empty."""
    fields, _ = split_front_matter(text.lstrip("\ufeff \r\n"))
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
