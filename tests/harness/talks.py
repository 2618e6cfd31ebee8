"""A conversation through the proxy, kept as an agent keeps it, on the official SDK of each protocol."""

import json
import ssl
import uuid
from functools import cache
from itertools import pairwise

import anthropic
import openai

from teamlore.v1.asset_pb2 import KIND_TURN
from tests.harness.people import exported
from tests.harness.waiting import wait_until

FACT, QUESTION = "Staging runs PostgreSQL 16.", "Which PostgreSQL does staging run?"
DEPLOYS = "Deploys to production happen on Thursdays."
_PARAMETERS = {"type": "object"}


@cache
def _http(sdk):
    """Shared, since each new one would load the certificates."""
    return sdk.DefaultHttpxClient(trust_env=False, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


class Talk:
    """With no `replica`, it takes the gateways in turn. Each of `calls` is (id, name, arguments)."""

    def __init__(self, server, key, *, stream=True, session=True, headers=None, replica=None, **options):
        self.server, self.key, self.stream, self.options = server, key, stream, options
        self.session = uuid.uuid4().hex if session is True else session
        self.headers = ({"teamlore-session": self.session} if session else {}) | (headers or {})
        self.history, self.calls, self._sent, self._replica = [], [], 0, replica

    @property
    def sdk(self):
        self._sent += 1
        replica = self._sent % len(self.server.gateways) if self._replica is None else self._replica
        url = self.server.url(replica) + self.base
        options = {"max_retries": 0, "timeout": 120, "default_headers": self.headers}
        return self.client(base_url=url, api_key=self.key, http_client=_http(self.module), **options)

    def say(self, text):
        """Returns the reply's text."""
        return self._ask({"role": "user", "content": text})

    def give(self, *outputs):
        """The results of the last reply's calls."""
        return self._ask(
            *self._results([(call[0], out) for call, out in zip(self.calls, outputs, strict=True)])
        )

    def retry(self):
        """Sends the last request again, as if its reply had been lost."""
        self.history = self._before
        return self._ask(*self._last)

    def _ask(self, *new):
        self._before, self._last = self.history, new
        text, self.calls, said = self._send([*self.history, *new])
        self.history = [*self.history, *new, *said]
        return text


class Messages(Talk):
    module, client, base, path = anthropic, anthropic.Anthropic, "/claude-code/default", "/v1/messages"

    @staticmethod
    def body(history):
        tools = [{"name": "shell", "input_schema": _PARAMETERS}]
        thinking = {"type": "adaptive"}
        return {"model": "m", "max_tokens": 2000, "messages": history, "tools": tools, "thinking": thinking}

    def _send(self, history):
        if self.stream:
            with self.sdk.messages.stream(**self.body(history) | self.options) as events:
                reply = events.get_final_message()
        else:
            reply = self.sdk.messages.create(**self.body(history) | self.options)
        text = "".join(block.text for block in reply.content if block.type == "text")
        calls = [(block.id, block.name, block.input) for block in reply.content if block.type == "tool_use"]
        blocks = [block.model_dump(exclude_none=True) for block in reply.content]
        return text, calls, [{"role": "assistant", "content": blocks}]

    def _results(self, outputs):
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": output} for id, output in outputs]
        return [{"role": "user", "content": blocks}]


class Chat(Talk):
    module, client, base, path = openai, openai.OpenAI, "/opencode/default/v1", "/chat/completions"

    @staticmethod
    def body(history):
        tools = [{"type": "function", "function": {"name": "shell", "parameters": _PARAMETERS}}]
        return {"model": "m", "messages": history, "tools": tools}

    def _send(self, history):
        if self.stream:
            with self.sdk.chat.completions.stream(**self.body(history) | self.options) as events:
                reply = events.until_done().current_completion_snapshot
        else:
            reply = self.sdk.chat.completions.create(**self.body(history) | self.options)
        message = reply.choices[0].message
        made = [(call.id, call.function.name, call.function.arguments) for call in message.tool_calls or []]
        said = {"role": "assistant", "content": message.content}
        if made:
            said["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                for id, name, arguments in made
            ]
        return message.content or "", [(id, name, json.loads(given)) for id, name, given in made], [said]

    def _results(self, outputs):
        return [{"role": "tool", "tool_call_id": id, "content": output} for id, output in outputs]


class Responses(Talk):
    module, client, base, path = openai, openai.OpenAI, "/codex/default/v1", "/responses"

    @staticmethod
    def body(history):
        tools = [{"type": "function", "name": "shell", "parameters": _PARAMETERS}]
        return {"model": "m", "input": history, "tools": tools, "store": False}

    def _send(self, history):
        asked = self.body(history) | self.options
        if self.stream:
            *_, last = self.sdk.responses.create(**asked, stream=True)
            self.reply = last.response
        else:
            self.reply = self.sdk.responses.create(**asked)
        made = [item for item in self.reply.output if item.type == "function_call"]
        calls = [(item.call_id, item.name, json.loads(item.arguments)) for item in made]
        return (
            self.reply.output_text,
            calls,
            [item.model_dump(exclude_none=True) for item in self.reply.output],
        )

    def _results(self, outputs):
        return [{"type": "function_call_output", "call_id": id, "output": output} for id, output in outputs]


class Chain(Responses):
    """The provider holds the history, and each request names the last response."""

    def _send(self, history):
        text, calls, _ = super()._send(history[len(self.history) :])
        self.options |= {"previous_response_id": self.reply.id}
        return text, calls, []

    @staticmethod
    def body(history):
        return Responses.body(history) | {"store": True}


PROTOCOLS = [Messages, Chat, Responses]


def stored_turns(client, last):
    """The newest version of each turn, by session and in order, once the text `last` is among them."""

    def read():
        newest = {asset.id: asset for asset in sorted(exported(client), key=lambda asset: asset.version)}
        turns = [asset for asset in newest.values() if asset.kind == KIND_TURN]
        return any(turn.text == last for turn in turns) and turns

    return sorted(wait_until(read, seconds=30), key=lambda asset: (asset.turn.session, asset.turn.position))


def stored_texts(client, last):
    return [turn.text for turn in stored_turns(client, last)]


def know(client, *facts, **options):
    """Their ids, once they can be found."""
    stored = [client.remember(fact, **options).id for fact in facts]
    client.wait_until_searchable()
    return stored


def assert_grows(requests):
    for earlier, later in pairwise(requests):
        assert later.messages[: len(earlier.messages)] == earlier.messages


def drops_thinking(received):
    return "drop_block" in received.text
