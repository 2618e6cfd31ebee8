"""A tool's parameters, and the check of what a model sends for them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from google.protobuf import json_format
from google.protobuf.struct_pb2 import Struct

from teamlore.errors import TeamloreError, invalid
from teamlore.fences import disarm
from teamlore.labels import label_value
from teamlore.v1 import tool_pb2 as pb

_TYPE_NAMES = {str: "string", int: "integer", bool: "boolean", list[str]: "array"}
_CHECKS: dict[str, tuple[Any, str]] = {
    "string": (str, "a string"),
    "integer": (Annotated[int, msgspec.Meta(ge=0, lt=2**31)], "a whole number, from 0 to 2,147,483,647"),
    "boolean": (bool, "true or false"),
    "array": (list[str], "a list of strings"),
}


def parameter_of(name: str, annotation: Any, required: bool = False) -> pb.ToolParameter:
    kind, description = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, "")
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    return pb.ToolParameter(
        name=name,
        type=_TYPE_NAMES[str if choices else kind],
        required=required,
        description=description,
        choices=filter(None, choices),
    )


def as_struct(arguments: Mapping[str, Any]) -> Struct:
    """What a door was sent, as CallTool takes it. No tool takes more than a list of plain values."""
    struct = Struct()
    try:
        for name, value in arguments.items():
            if any(isinstance(each, list | dict) for each in (value if isinstance(value, list) else [value])):
                raise invalid(f"{shown(name)} must be a string, number, boolean or list of strings")
            struct[name] = value
    except (ValueError, OverflowError):
        raise invalid("the arguments hold a broken character, or a number that is too large") from None
    return struct


def from_struct(struct: Struct) -> dict[str, Any]:
    try:
        return json_format.MessageToDict(struct)
    except (ValueError, json_format.Error):
        raise invalid("the arguments hold a number that is not finite") from None


def checked_arguments(tool: pb.Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Models send null or "" for what they mean to leave out, "5" for 5, and "a" for ["a"]."""
    parameters = {each.name: each for each in tool.parameters}
    if unknown := sorted(arguments.keys() - parameters.keys()):
        raise _refusal(tool, f"there is no argument {shown(unknown[0])}")
    checked = {}
    for name, parameter in parameters.items():
        value = arguments.get(name)
        if value not in (None, []) and not (isinstance(value, str) and not value.strip()):
            checked[name] = _checked(tool, parameter, value)
        elif parameter.required:
            raise _refusal(tool, f"{name} is required")
    return checked


def shown(name: str) -> str:
    """What a caller sent, fit to stand in an error."""
    return disarm(label_value(name[:200].encode(errors="replace").decode())) or '""'


def _checked(tool: pb.Tool, parameter: pb.ToolParameter, value: Any) -> Any:
    kind, words = _CHECKS[parameter.type]
    if parameter.choices:
        if not isinstance(value, str) or value.lower() not in parameter.choices:
            raise _refusal(tool, f"{parameter.name} must be one of {', '.join(parameter.choices)}")
        return value.lower()
    if parameter.type == "array" and isinstance(value, str):
        return [value]
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        raise _refusal(tool, f"{parameter.name} must be {words}") from None


def _refusal(tool: pb.Tool, problem: str) -> TeamloreError:
    usage = ", ".join(each.name + "?" * (not each.required) for each in tool.parameters)
    return invalid(f"{problem}; call {tool.name}({usage})")
