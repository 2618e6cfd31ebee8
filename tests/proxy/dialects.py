"""A client's side of a conversation in each protocol, with no server between it and the scripted replies."""

import json

import pytest

from teamlore.services.gateway.proxy.protocols import CHAT, MESSAGES, RESPONSES, Conversation, ReplyReader
from tests.harness.upstream import Reply
from tests.harness.upstream_rules import CHECKS, signature
from tests.harness.upstream_wire import WIRES

PROTOCOLS = [MESSAGES, CHAT, RESPONSES]
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS, ids=lambda protocol: protocol.name)


def text(words):
    return {"type": "text", "text": words}


def user(*content):
    return {"role": "user", "content": [text(each) if isinstance(each, str) else each for each in content]}


def assistant(*content):
    return user(*content) | {"role": "assistant"}


def read(protocol, history, headers=None, **fields):
    body = json.dumps({"model": "m", protocol.history: history, **fields}).encode()
    return Conversation(protocol, body, headers or {})


def sent(conversation, injections=None, **options):
    return json.loads(conversation.rewritten(injections or {}, **options)[0])


def read_reply(protocol, chunks):
    reader = ReplyReader(protocol)
    for chunk in chunks:
        reader.feed(chunk)
    reader.end()
    return reader.reply


def events(protocol, reply, **asked):
    return [event.encode() for event in WIRES[protocol.name](reply, asked, "1", "signed").events()]


def said(protocol, words):
    return read_reply(protocol, events(protocol, Reply(words)))


class Talk:
    """It plays the client, the ledger and the store, and the provider's rules check each request."""

    def __init__(self, protocol):
        self.protocol, self.history = protocol, []
        self.ledger, self.stored, self.upstream, self.calls, self.links = {}, {}, [], [], []

    def say(self, words):
        self.history.append({"role": "user", "content": words})
        return self

    def results(self, *outputs):
        pairs = list(zip(self.calls, outputs, strict=True))
        if self.protocol is MESSAGES:
            blocks = [{"type": "tool_result", "tool_use_id": id, "content": out} for id, out in pairs]
            self.history.append(user(*blocks))
        elif self.protocol is CHAT:
            self.history += [{"role": "tool", "tool_call_id": id, "content": out} for id, out in pairs]
        else:
            self.history += [
                {"type": "function_call_output", "call_id": id, "output": out} for id, out in pairs
            ]
        return self

    def read(self):
        return read(self.protocol, self.history, thinking={"type": "adaptive"})

    def send(self, reply, memory="", keep=True):
        conversation = self.read()
        if conversation.command:
            return self._keep(json.loads(conversation.answer(reply)[1]))
        self.ledger.setdefault(conversation.anchor, memory)
        asked = sent(conversation, self.ledger)
        CHECKS[self.protocol.name](asked, {}, set())
        self.upstream.append(asked[self.protocol.history])
        reply = Reply(reply) if isinstance(reply, str) else reply
        wire = WIRES[self.protocol.name](reply, asked, len(self.upstream), signature(asked))
        heard = read_reply(self.protocol, map(str.encode, wire.events()))
        self.links = conversation.links_after(heard)
        self.stored |= {turn.id: turn for turn in conversation.turns(heard)}
        self.calls = [call.id for call in heard.message.calls]
        return self._keep(wire.whole()) if keep else self

    def texts(self):
        return [turn.text for turn in self.stored.values()]

    def _keep(self, whole):
        if self.protocol is MESSAGES:
            self.history.append({"role": "assistant", "content": whole["content"]})
        else:
            self.history += [whole["choices"][0]["message"]] if self.protocol is CHAT else whole["output"]
        return self
