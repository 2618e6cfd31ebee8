"""One question to a model, by Chat Completions or Messages."""

import asyncio
import json
from typing import Any, NamedTuple

import msgspec

from teamlore.endpoint import ANTHROPIC_VERSION, Endpoint, UpstreamDown
from teamlore.services.ingest.distilling.llm.errors import AnswerLost, ModelFailed
from teamlore.settings import Settings

MOST_OUTPUT_TOKENS = 8000  # a model's reasoning counts too
ANSWER_SECONDS = 300
LONGEST_REPLY = 2**20
LONGEST_WAIT = 3600
_BAD_REQUEST = (400, 422)


class Answer(NamedTuple):
    text: str
    tokens: int  # 0 if the provider does not say
    is_cut: bool


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class _Block(msgspec.Struct):
    type: str
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Block] | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Reply(_Message):
    """Of either protocol."""

    stop_reason: str | None = None
    choices: list[_Choice] = []
    usage: _Usage | None = None


def endpoint_of(settings: Settings) -> Endpoint:
    url, key, is_anthropic = settings.distill_url, settings.distill_key, settings.distill_api == "anthropic"
    return Endpoint("distilling model", "TEAMLORE_DISTILL", url, key, is_anthropic=is_anthropic)


class Model:
    def __init__(self, settings: Settings) -> None:
        self.endpoint = endpoint_of(settings)
        self._name, self._is_anthropic = settings.distill_model, settings.distill_api == "anthropic"
        self._takes_schema = True

    async def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Answer:
        status, wait, body = await self._post(instructions, question, schema if self._takes_schema else None)
        if status in _BAD_REQUEST and self._takes_schema:  # not every compatible server can enforce one
            status, wait, body = await self._post(instructions, question, None)
            self._takes_schema = status != 200
        if status != 200:
            advice = "; check TEAMLORE_DISTILL_KEY" if status in (401, 403) else ""
            advice = "; check TEAMLORE_DISTILL_URL, _API and _MODEL" if status == 404 else advice
            raise ModelFailed(f"the model's endpoint answered {status}{advice}", wait)
        try:
            return _answer_in(msgspec.json.decode(body, type=_Reply))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise AnswerLost("the model's endpoint answered 200, but not with a model's reply") from None

    async def _post(
        self, instructions: str, question: str, schema: dict[str, Any] | None
    ) -> tuple[int, int, bytes]:
        """The status, the seconds to wait before a retry, and the body."""
        import aiohttp  # late, as in Endpoint

        write, path = (_messages, "messages") if self._is_anthropic else (_chat, "chat/completions")
        request = json.dumps({"model": self._name, **write(instructions, question, schema)}).encode()
        headers = [("content-type", "application/json"), *([ANTHROPIC_VERSION] if self._is_anthropic else [])]
        body = b""
        try:
            async with (
                asyncio.timeout(ANSWER_SECONDS),
                await self.endpoint.send("POST", path, "", headers, request) as reply,
            ):
                while len(body) < LONGEST_REPLY and (more := await reply.content.read(LONGEST_REPLY)):
                    body += more
        except UpstreamDown as error:
            raise ModelFailed(error.message) from None
        except (aiohttp.ClientError, TimeoutError):
            raise AnswerLost("the model's answer broke off, or did not come in time") from None
        wait = reply.headers.get("retry-after", "")[:9]
        return (
            reply.status,
            min(int(wait), LONGEST_WAIT) if wait.isdecimal() else 0,
            self.endpoint.masked(body),
        )


def _chat(instructions: str, question: str, schema: dict[str, Any] | None) -> dict[str, Any]:
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
    if not schema:  # a server of that age may not know the limit's newer name either
        return {"messages": messages, "max_tokens": MOST_OUTPUT_TOKENS}
    form = {"type": "json_schema", "json_schema": {"name": "claims", "strict": True, "schema": schema}}
    return {"messages": messages, "max_completion_tokens": MOST_OUTPUT_TOKENS, "response_format": form}


def _messages(instructions: str, question: str, schema: dict[str, Any] | None) -> dict[str, Any]:
    form = {"output_config": {"format": {"type": "json_schema", "schema": schema}}} if schema else {}
    messages = [{"role": "user", "content": question}]
    return {"system": instructions, "messages": messages, "max_tokens": MOST_OUTPUT_TOKENS, **form}


def _answer_in(reply: _Reply) -> Answer:
    content, ending = reply.content, reply.stop_reason
    if reply.choices:
        content, ending = reply.choices[0].message.content, reply.choices[0].finish_reason
    if isinstance(content, list):
        content = "".join(block.text for block in content if block.type == "text")
    # Some gateways give the counts under both protocols' names.
    used = reply.usage or _Usage()
    as_chat = (used.prompt_tokens, used.completion_tokens)
    as_messages = (
        used.input_tokens,
        used.output_tokens,
        used.cache_creation_input_tokens,
        used.cache_read_input_tokens,
    )
    tokens = max(0, sum(filter(None, as_chat)), sum(filter(None, as_messages)))
    return Answer(content or "", tokens, ending in ("length", "max_tokens", "model_context_window_exceeded"))
