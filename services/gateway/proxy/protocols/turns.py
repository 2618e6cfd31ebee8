"""Exchanges as turns to capture. A turn's id comes from what precedes it, so a resent turn keeps its id."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Raw
from msgspec.json import decode, encode

from teamlore.services.gateway.proxy.protocols.adapter import Call, Result
from teamlore.services.gateway.proxy.protocols.exchanges import Exchange
from teamlore.services.gateway.proxy.protocols.wire import MALFORMED, prose
from teamlore.shorten import CALLS_PER_TURN, READ_LIMIT, shorten
from teamlore.transcripts import recalls_memory, shows_failure, storable, without_injected, without_reasoning
from teamlore.v1 import asset_pb2
from teamlore.v1.ingest_pb2 import CapturedTurn

# Above the stored length, which is cut after redaction, and within a gRPC message.
TEXT_LIMIT = 400_000
_UNSEEN = Call("", "tool", "")


class Turns:
    def __init__(self, scope: str, *, subagent: bool) -> None:
        self._scope = scope
        self._asker = asset_pb2.TURN_ROLE_TASK if subagent else asset_pb2.TURN_ROLE_USER
        self._answerer = asset_pb2.TURN_ROLE_SUBAGENT if subagent else asset_pb2.TURN_ROLE_ASSISTANT

    def prompts(self, exchange: Exchange) -> Iterator[CapturedTurn]:
        for prompt in exchange.prompts:
            text = cleaned(prompt.text, TEXT_LIMIT)
            yield CapturedTurn(id=f"{self._scope}prompt:{prompt.id}", role=self._asker, text=text)

    def answer(self, exchange: Exchange, results: Sequence[Result]) -> Iterator[CapturedTurn]:
        said = (without_reasoning(text).strip() for message in exchange.answer for text in message.texts)
        text = cleaned("\n\n".join(filter(None, said)), TEXT_LIMIT)
        name = f"{self._scope}reply:{exchange.anchor}"
        calls = _paired(exchange, results)
        if results and (not exchange.answer or any(message.stands_for for message in exchange.answer)):
            # The provider holds the reply. It was captured whole, and must not be replaced by a part.
            name, text = f"{self._scope}results:{exchange.anchor}", ""
        for start in range(0, len(calls) or bool(text), CALLS_PER_TURN):
            some = [_captured(*pair) for pair in calls[start : start + CALLS_PER_TURN]]
            yield CapturedTurn(id=f"{name}.{start}", role=self._answerer, text=text, tool_calls=some)
            text = ""


def outputs(exchange: Exchange, results: Sequence[Result]) -> list[str]:
    """Of the last calls, but for those to Teamlore itself."""
    others = [pair for pair in _paired(exchange, results) if not _is_own(pair[0])]
    return [result for pair in others[-CALLS_PER_TURN:] if (result := _captured(*pair).result)]


def recalled(exchange: Exchange, results: Sequence[Result]) -> list[str]:
    own = [pair for pair in _paired(exchange, results) if _is_own(pair[0])]
    return [result for pair in own if (result := _captured(*pair).result)]


def cleaned(text: str, limit: int) -> str:
    return storable(shorten(without_injected(text), limit))


def _paired(exchange: Exchange, results: Sequence[Result]) -> list[tuple[Call, Result | None]]:
    waiting: dict[str, list[Result]] = {}
    for result in reversed(results):
        waiting.setdefault(result.call_id, []).append(result)
    calls = [call for message in exchange.answer for call in message.calls]
    pairs = [(call, found.pop() if (found := waiting.get(call.id)) else None) for call in calls]
    return pairs + [(_UNSEEN, result) for found in reversed(waiting.values()) for result in found]


def _is_own(call: Call) -> bool:
    return recalls_memory(call.name, _arguments(call.arguments))


def _captured(call: Call, result: Result | None) -> asset_pb2.ToolCall:
    name, arguments = cleaned(call.name, READ_LIMIT), cleaned(_arguments(call.arguments), READ_LIMIT)
    if not result:
        return asset_pb2.ToolCall(name=name, arguments=arguments)
    output = prose(result.content)
    failed = result.failed or shows_failure(output)
    # Ingest drops what Teamlore's own tools return, and first learns from it what a reply merely repeats.
    output = output if recalls_memory(name, arguments) else without_injected(output)
    output = storable(shorten(output, READ_LIMIT))
    return asset_pb2.ToolCall(name=name, arguments=arguments, result=output, failed=failed)


def _arguments(given: str | Raw) -> str:
    """In one spelling, whoever wrote the JSON, and with no escapes to hide words from search."""
    with suppress(*MALFORMED):
        return encode(parsed).decode() if (parsed := decode(given)) else ""
    return given if isinstance(given, str) else ""
