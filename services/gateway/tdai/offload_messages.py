"""Finds the tool calls and results in messages of OpenAI, Anthropic and OpenClaw."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from teamlore.transcripts import storable

Json = dict[str, Any]

_CALL_TYPES = ("tool_use", "toolCall", "function_call")
_RESULT_ROLES = ("tool", "toolResult", "tool_result", "function")
_RESULT_TYPES = ("tool_result", "toolResult", "function_call_output")
_TEXT_TYPES = ("text", "input_text", "output_text")


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    input: str


@dataclass(frozen=True)
class Result:
    holder: Json  # the message or block that has it

    @property
    def call_id(self) -> str:
        return _string(self.holder, "tool_call_id", "toolCallId", "tool_use_id", "call_id", "id")

    @property
    def tool(self) -> str:
        return _string(self.holder, "toolName", "name")

    @property
    def failed(self) -> bool:
        return True in (self.holder.get("is_error"), self.holder.get("isError"))

    @property
    def text(self) -> str:
        return text_of(self.holder.get(self._field))

    def replace_text(self, text: str) -> None:
        """Images are not offloaded, so they stay."""
        content = self.holder.get(self._field)
        if isinstance(content, list):
            kind = "input_text" if self._field == "output" else "text"
            self.holder[self._field] = [
                {"type": kind, "text": text},
                *(x for x in content if not _is_text(x)),
            ]
        else:
            self.holder[self._field] = text

    @property
    def _field(self) -> str:
        return "output" if self.holder.get("type") == "function_call_output" else "content"


class Message:
    def __init__(self, sent: Json) -> None:
        self.sent = sent
        inner = sent["message"] if isinstance(sent.get("message"), dict) else sent
        self.role = _string(inner, "role", "type")
        blocks = _objects(inner.get("content"))
        self.calls = [*_calls(inner, blocks)]
        if self.role in _RESULT_ROLES or inner.get("type") in _RESULT_TYPES:
            self.results, self.text = [Result(inner)], ""
        else:
            self.results = [Result(block) for block in blocks if block.get("type") in _RESULT_TYPES]
            self.text = text_of(inner.get("content"))

    @property
    def is_prompt(self) -> bool:
        return self.role == "user" and not self.results


def exchanges(messages: Sequence[Message]) -> list[list[Message]]:
    """The smallest runs of messages that have each call together with its result."""
    called_at: dict[str, int] = {}
    starts: list[int] = []
    for place, message in enumerate(messages):
        if not place or not (message.results or messages[place - 1].role == "reasoning"):
            starts.append(place)
        for result in message.results:
            while starts[-1] > called_at.get(result.call_id, place):
                starts.pop()
        called_at |= {call.id: place for call in message.calls}
    return [
        list(messages[start:end]) for start, end in zip(starts, [*starts[1:], len(messages)], strict=False)
    ]


def text_of(content: Any) -> str:
    """Of a message's content, or of a result as its tool returned it."""
    if isinstance(content, dict) and isinstance(content.get("content"), list):
        content = content["content"]
    if isinstance(content, list) and all(isinstance(each, dict) and "type" in each for each in content):
        return "\n".join(_string(block, "text") for block in content if _is_text(block))
    return input_of(content)


def input_of(value: Any) -> str:
    return (
        ""
        if value is None
        else storable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    )


def arguments_of(value: Any) -> str:
    """In one spelling, so that a call that was ingested is recognised when it comes again in a message."""
    try:
        return input_of(json.loads(value) if isinstance(value, str) and value.startswith("{") else value)
    except (ValueError, RecursionError):
        return input_of(value)


def _calls(message: Json, blocks: list[Json]) -> Iterator[Call]:
    typed = [each for each in (message, *blocks) if each.get("type") in _CALL_TYPES]
    for call in (*_objects(message.get("tool_calls")), *typed):
        named = call["function"] if isinstance(call.get("function"), dict) else call
        arguments = arguments_of(named.get("arguments", named.get("input")))
        yield Call(_string(call, "call_id", "id"), _string(named, "name"), arguments)


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _is_text(block: Any) -> bool:
    return not isinstance(block, dict) or "type" not in block or block["type"] in _TEXT_TYPES


def _string(fields: Json, *keys: str) -> str:
    return next((storable(value) for key in keys if isinstance(value := fields.get(key), str) and value), "")
