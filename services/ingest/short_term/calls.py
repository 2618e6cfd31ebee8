"""Describes a tool call by its name and input. Agents name their tools differently, but much alike."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from teamlore.services.ingest.short_term import commands
from teamlore.services.ingest.short_term.wording import line_of, some_of, without_folders
from teamlore.shorten import CUT_MARK
from teamlore.transcripts import storable
from teamlore.v1 import short_term_pb2 as pb

ACTION_LENGTH = 200
MOST_FILES = 50
MOST_PLAN_ENTRIES = 50
_PATH_LENGTH = 300

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SHELLS = {"bash", "shell", "sh", "exec", "terminal", "powershell", "cmd", "command"}
_AIDER_SHELLS = ("/run", "!", "/test")
_CHANGING = {"edit", "editor", "write", "patch", "replace", "insert", "create"}
_EXPLORING = {
    "read",
    "view",
    "open",
    "grep",
    "glob",
    "search",
    "find",
    "list",
    "ls",
    "fetch",
    "webfetch",
    "get",
}
_FILE_KEYS = ("file_path", "filePath", "notebook_path", "target_file", "filename", "file", "path")
_SOUGHT_KEYS = ("pattern", "query", "url")
_TOPIC_KEYS = ("description", "subject", "title", "name", "skill", "prompt")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_STRING_FIELD = re.compile(r'(?<!\\)"(\w+)": ?("(?:[^"\\]++|\\.)*+")')
_NEW_ENTRY = re.compile(r"Task #(\d+) created")


def describe_call(step: pb.TaskStep, given: str, output: str) -> str:
    """Fills in what the call does. Returns its shell command, if it is one."""
    fields = fields_of(given)
    words = {word.lower() for word in _NAME_WORD.findall(step.tool)}
    if plan := [*_plan_entries(step.tool, fields, output)][:MOST_PLAN_ENTRIES]:
        step.plan.extend(plan)
        step.activity, step.action = pb.ACTIVITY_PLAN, step.tool
        return ""
    files = _PATCHED_FILE.findall(_text(fields, "input", "patch", "patchText") or given) * ("patch" in words)
    if command := _command(step.tool, words, fields, given):
        step.command, step.action = True, f"$ {command}".replace(" 2>&1", "")
        step.activity, files = commands.effect_of(command)
    else:
        sought = _text(fields, *_SOUGHT_KEYS)
        files = files or ([path] if (path := _text(fields, *_FILE_KEYS)) and not sought else [])
        step.activity = _activity(words, fields, bool(files))
        about = sought or some_of(files, 3) or _text(fields, *_TOPIC_KEYS) or given.removeprefix(step.tool)
        step.action = f"{step.tool} {about}"
    step.action = line_of(without_folders(step.action[: ACTION_LENGTH * 8]), ACTION_LENGTH)
    step.files.extend(line_of(file, _PATH_LENGTH) for file in [*dict.fromkeys(files)][:MOST_FILES])
    return command


def fields_of(given: str) -> dict[str, Any]:
    """A call's input as JSON. Of one that was cut, the strings that are still whole."""
    fields = json_object(given)
    if not fields and given.startswith("{") and CUT_MARK in given:
        for piece in given.split(CUT_MARK):
            for key, value in _STRING_FIELD.findall(piece):
                with suppress(ValueError):
                    fields.setdefault(key, json.loads(value, strict=False))
    return fields


def json_object(text: str) -> dict[str, Any]:
    """Empty if the text is anything else."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def storable_text(value: object) -> str:
    return storable(value) if isinstance(value, str) else ""


def _text(fields: Mapping[str, Any], *keys: str) -> str:
    return next((text for key in keys if (text := storable_text(fields.get(key)))), "")


def _command(tool: str, words: set[str], fields: Mapping[str, Any], given: str) -> str:
    if words.isdisjoint(_SHELLS) and tool not in _AIDER_SHELLS:
        return ""
    listed = fields.get("command")
    if isinstance(listed, list):
        arguments = [*map(storable_text, listed)]
        return commands.without_cd(
            " ".join(arguments[2:] if arguments[1:2] in (["-c"], ["-lc"]) else arguments)
        )
    return commands.without_cd(_text(fields, "command", "cmd") if fields or given == "{}" else given)


def _activity(words: set[str], fields: Mapping[str, Any], has_files: bool) -> pb.Activity.ValueType:
    if fields.get("command") == "view" or (words & _EXPLORING and not words & _CHANGING):
        return pb.ACTIVITY_EXPLORE
    return pb.ACTIVITY_CHANGE if words & _CHANGING and (has_files or not fields) else pb.ACTIVITY_RUN


def _plan_entries(tool: str, fields: Mapping[str, Any], output: str) -> Iterator[pb.PlanEntry]:
    listed = fields.get("todos") or fields.get("plan")
    if isinstance(listed, list):
        for each in listed:
            if isinstance(each, dict) and (text := _text(each, "content", "step")):
                yield _entry("", text, each)
    elif tool == "TaskCreate" and (created := _NEW_ENTRY.match(output)):
        yield _entry(created[1], _text(fields, "subject"), fields)
    elif tool == "TaskUpdate" and "status" in fields and (key := _text(fields, "taskId")):
        yield _entry(key, _text(fields, "subject"), fields)


def _entry(key: str, text: str, fields: Mapping[str, Any]) -> pb.PlanEntry:
    status = _text(fields, "status")
    return pb.PlanEntry(
        key=line_of(key, ACTION_LENGTH),
        text=line_of(text, ACTION_LENGTH),
        done=status == "completed",
        dropped=status in ("cancelled", "deleted"),
    )
