"""Stored names and scopes as short text that is safe to show to a person or a model."""

import json
import re
from collections.abc import Iterator

from google.protobuf.timestamp_pb2 import Timestamp

from teamlore.messages import word_for
from teamlore.v1.asset_pb2 import CodeChange, Scope
from teamlore.v1.binding_pb2 import TARGET_KIND_RED_LINE, TARGET_KIND_TEAM, Target, TargetKind

_MAX_VALUE_LENGTH = 80
_MAX_VALUES = 4
_PLAIN_VALUE = re.compile(r"[A-Za-z0-9_./*@-]+")
_HIDDEN = re.compile(
    r"\x1b\[[0-?]*+[ -/]*+[@-~]"  # a terminal's colour or cursor command
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
    r"|[\xad\u115f\u1160\u200b\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0\U000e0000-\U000e01ef]"
)


def scope_facts(scope: Scope) -> Iterator[str]:
    if scope.repository:
        yield f"repo {label_value(scope.repository)}"
    technologies = [f"{name} {versions}" for name, versions in sorted(scope.technologies.items())]
    lists = {"branch": scope.branches, "path": scope.paths, "env": scope.environments, "with": technologies}
    for name, values in lists.items():
        if values:
            more = f" and {len(values) - _MAX_VALUES} more" if len(values) > _MAX_VALUES else ""
            yield f"{name} {' '.join(map(label_value, values[:_MAX_VALUES]))}{more}"
    if scope.HasField("valid_from"):
        yield f"valid from {_moment(scope.valid_from)}"
    if scope.HasField("valid_to"):
        yield f"valid before {_moment(scope.valid_to)}"


def change_words(change: CodeChange, known: str = "") -> str:
    """Such as `"cart.py:total" changed in shop on main at 3f2a9c1`. `known` is an address just shown."""
    subject = "it" if change.address == known else label_value(change.address)
    what = f"{subject} {'was removed' if change.removed else 'changed'}"
    commit = f" at {label_value(change.commit[:12])}" if change.commit else ""
    return f"{what} in {label_value(change.graph)} on {label_value(change.branch)}{commit}"


def target_words(target: Target) -> str:
    if target.kind == TARGET_KIND_RED_LINE:
        return "every team as a red line"
    if target.kind == TARGET_KIND_TEAM:
        return f"team {target.team}"
    return " ".join(filter(None, [word_for(TargetKind, target.kind), target.name, "of", target.team]))


def _moment(time: Timestamp) -> str:
    return time.ToDatetime().isoformat(" ", "minutes").removesuffix(" 00:00") + " UTC"


def label_value(text: str) -> str:
    """A stored name on one short line, in quotes unless it is one plain word."""
    if not text or (len(text) <= _MAX_VALUE_LENGTH and _PLAIN_VALUE.fullmatch(text)):
        return text
    line = " ".join(visible(text).split())
    if len(line) > _MAX_VALUE_LENGTH:
        line = f"{line[: _MAX_VALUE_LENGTH // 2]}…{line[-_MAX_VALUE_LENGTH // 2 :]}"
    return json.dumps(line, ensure_ascii=False)


def visible(text: str) -> str:
    return text if text.isascii() and text.replace("\n", "").isprintable() else _HIDDEN.sub("", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
