"""One request, in terms that are the same for every protocol."""

from collections.abc import Mapping
from functools import cached_property
from itertools import dropwhile, pairwise

from msgspec import Raw, structs
from msgspec.json import encode

from teamlore.services.gateway.proxy.protocols.adapter import Message, Protocol, Reply, Side
from teamlore.services.gateway.proxy.protocols.exchanges import Chain, Exchange, History
from teamlore.services.gateway.proxy.protocols.hints import label, read_hints
from teamlore.services.gateway.proxy.protocols.turns import TEXT_LIMIT, Turns, cleaned, outputs, recalled
from teamlore.services.gateway.proxy.protocols.wire import MALFORMED, fields_of, optional, raw, without_parts
from teamlore.shorten import READ_LIMIT
from teamlore.v1.ingest_pb2 import CapturedTurn

MOST_MESSAGES = 100_000  # Anthropic's own limit
LAST_ANSWERS, ANSWER_LIMIT = 20, 4_000


class Unreadable(Exception):
    """The request is not a conversation. It is the provider's to refuse."""


class Conversation:
    """`headers` are found by their names in lower case."""

    def __init__(
        self, protocol: Protocol, body: bytes, headers: Mapping[str, str], *, side_call: bool = False
    ) -> None:
        self._protocol, self._body, self._headers = protocol, body, headers
        try:
            self._request = request = fields_of(body)
            self._messages = messages = protocol.read(request)
        except MALFORMED as error:
            raise Unreadable from error
        if len(messages) > MOST_MESSAGES:
            raise Unreadable
        self.follows, self._held = map(label, protocol.held(request))
        # Whether the provider holds the history, and with it all that was put in before.
        self.whole_session = bool(self.follows or self._held)
        self.hints = hints = read_hints(request, headers, messages)
        hints.session = hints.session or self._held
        hints.side_call |= side_call
        is_opencode = headers.get("user-agent", "").startswith("opencode/")
        self._history = history = History(messages, self.follows or self._held, quoted=is_opencode)
        answered_in = protocol.answered_in(request)
        self.session = hints.session or answered_in or self._derived_session()
        # Names what the request goes on from: a reply of the model's or, before the first, a command.
        is_begun = history.link or history.answers or answered_in
        self._answered = history.link or self.session, *history.answered_commands
        self.link = (
            self._link(self.follows) if self.follows else self._link(*self._answered) if is_begun else ""
        )
        *earlier, self._last = history.exchanges
        self._before = earlier[-1] if earlier else Exchange(anchor=self._last.anchor)

        # A command in a call of the client's own, or in a subagent's task, is only text.
        is_typed = not (hints.side_call or hints.subagent)
        if not is_typed:
            history.pass_on_command()
        self.command = cleaned(history.command, TEXT_LIMIT)
        # Text of the model's at the end is there to be continued. Anything else shows that it has answered.
        is_answered = any(each.sealed or each.calls or hints.side_call for each in self._last.answer)
        answered = history.exchanges if is_answered else earlier
        self.anchors = [each.anchor for each in answered if each.host is not None]
        is_open = not (is_answered or hints.side_call or self.command) and self._takes_memory()
        self.anchor = self._last.anchor if is_open else ""
        prompts = self._last.prompts if is_open and is_typed else []
        self.prompt = cleaned("\n\n".join(prompt.text for prompt in prompts), READ_LIMIT)

    @cached_property
    def tool_outputs(self) -> list[str]:
        return outputs(self._before, self._last.results) if self.anchor else []

    def rewritten(
        self, injections: Mapping[str, str], *, withdrawn: bool = False
    ) -> tuple[bytes, dict[str, str]]:
        """The body for the provider, and headers to set. `injections` are texts by anchor."""
        history, request = self._history, self._request
        places = {*self.anchors, self.anchor} & injections.keys()
        memory = {
            each.host: injections[each.anchor]
            for each in history.exchanges
            if each.anchor in places and each.host is not None and injections[each.anchor]
        }
        try:
            if memory or history.commands:
                request = request | {self._protocol.history: raw(self._items(memory))}
            changed = withdrawn and any(message.sealed for message in self._messages)
            request, headers = self._protocol.amended(request, self._headers, prefix_changed=changed)
        except RecursionError:
            # Nested to within a few levels of what could be read at all.
            return self._body, {}
        return self._body if request is self._request else encode(request), headers

    def answer(self, text: str) -> tuple[str, bytes]:
        """The content type and body of a reply in the model's place."""
        streamed = optional(self._request.get("stream"), bool)
        session = "" if self.hints.named or self.follows else self.session
        body = self._protocol.answer(self._request, text, session, streamed=streamed)
        return "text/event-stream" if streamed else "application/json", body

    def links_after(self, reply: Reply) -> list[str]:
        """The values of `link` by which the request after this reply may have to be recognised."""
        links = [self._link(reply.id)] if reply.id and self._protocol.is_stored(self._request) else []
        if not self.hints.named:
            answered = self._history.chain.after([*self._last.answer, reply.message])
            links.append(self._link(answered.name(), *self._history.answered_commands))
        return links

    def links_after_command(self) -> list[str]:
        """The same, after an answer of ours. The id of that answer, if it is followed, names no command."""
        by_id = [self._link(self.follows or self.session)] if self._protocol.is_stored(self._request) else []
        return [*by_id, self._link(*self._answered, self._history.command)]

    def last_answers(self) -> list[str]:
        said = ("\n".join(each.texts) for each in self._messages if each.side is Side.MODEL)
        return [cleaned(text, ANSWER_LIMIT) for text in [*filter(None, said)][-LAST_ANSWERS:]]

    def recalled(self) -> list[str]:
        """What Teamlore's own tools have returned in this conversation."""
        pairs = pairwise(self._history.exchanges)
        return [text for exchange, following in pairs for text in recalled(exchange, following.results)]

    def turns(self, reply: Reply | None, *, since: str = "") -> list[CapturedTurn]:
        """What this request adds: the last calls' results, the prompt, and the reply if it ended cleanly.

        With `since`, all from the place of that anchor on instead.
        """
        if self.hints.side_call or (self._held and not reply):
            return []
        # In a conversation that the provider holds, only the reply tells the same words from a retry.
        scope = Chain(reply.id).name() if reply and self._held else ""
        write = Turns(scope, subagent=self.hints.subagent)
        exchanges, last = self._history.exchanges, self._last
        turns: list[CapturedTurn] = []
        if since:
            for exchange, following in pairwise(dropwhile(lambda each: each.anchor != since, exchanges)):
                turns += [*write.prompts(exchange), *write.answer(exchange, following.results)]
        elif last.results:
            turns += write.answer(self._before, last.results)
        turns += write.prompts(last)
        if reply:
            turns += write.answer(structs.replace(last, answer=_continued(last.answer, reply.message)), [])
        return turns

    def _link(self, answer: str, *commands: str) -> str:
        """Never the anchor of the tool results that follow the answer, which would then seem a retry.

        It has the commands: of conversations that are the same to the model, one may have turned capture off.
        """
        return Chain("\0".join([self._protocol.name, answer, *commands])).name()

    def _derived_session(self) -> str:
        """All that tells conversations apart from their first request on is how and where they open."""
        chain = Chain(self.follows)
        chosen = [
            self._headers.get(f"teamlore-{name}", "") for name in ("repository", "team", "agent", "task")
        ]
        opening = self._history.opening or self._history.exchanges[0].anchor
        chain.add(label("\n".join([*chosen, self.hints.directory])) + "\0" + opening)
        return chain.name()

    def _takes_memory(self) -> bool:
        """Nothing may come between a call and its result."""
        answered = {result.call_id for result in self._last.results}
        calls = (call.id for message in self._before.answer for call in message.calls)
        return self._last.host is not None and answered.issuperset(calls)

    def _items(self, memory: Mapping[int, str]) -> list[Raw]:
        items = [[item] for item in self._protocol.items(self._request)]
        for index, texts in self._history.commands.items():
            items[index] = without_parts(items[index][0], texts=texts)
        for index in self._history.answers:
            items[index] = []
        for index, text in memory.items():
            items[index] = self._protocol.with_memory(items[index][0], text)
        if self._history.answers and self._protocol.system_comes_last:
            items = _system_last(self._messages, items)
        return [item for some in items for item in some]


def _continued(begun: list[Message], reply: Message) -> list[Message]:
    """A reply goes straight on from text that the request ended in."""
    if not begun or not begun[-1].texts:
        return [*begun, reply]
    *whole, last = begun
    texts = [*last.texts[:-1], last.texts[-1] + "".join(reply.texts[:1]), *reply.texts[1:]]
    return [*whole, Message(Side.MODEL, texts, [*last.calls, *reply.calls])]


def _system_last(messages: list[Message], items: list[list[Raw]]) -> list[list[Raw]]:
    """A system message that stood before an answer of ours now waits for the model's next."""
    ordered: list[list[Raw]] = []
    waiting: list[list[Raw]] = []
    for message, some in zip(messages, items, strict=True):
        if message.side is Side.MODEL and some:
            ordered += waiting
            waiting = []
        (waiting if message.side is Side.SYSTEM else ordered).append(some)
    return ordered + waiting
