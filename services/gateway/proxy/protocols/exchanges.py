"""Cuts a history into exchanges, and names each by a hash of what was said up to it.

The hash covers only what no client changes afterwards: what was typed, summaries, the model's words, and the
ids of its calls. Clients rewrite system text and reminders, and clear old results, thinking and images.
"""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from msgspec import Struct, field

from teamlore.services.gateway.proxy.protocols.adapter import Message, Result, Side
from teamlore.transcripts import is_command, is_summary, typed, unquoted, without_injected, without_reasoning


class Chain:
    def __init__(self, seed: str) -> None:
        self._hash = sha256(seed.encode())

    def add(self, text: str) -> None:
        # Without white space, so that it does not matter how a text is cut into blocks.
        self._hash.update(text.encode().translate(None, b" \t\r\n"))

    def name(self) -> str:
        return self._hash.hexdigest()[:32]

    def after(self, answer: Sequence[Message]) -> "Chain":
        said = [without_reasoning(text) for message in answer for text in message.texts]
        calls = [call.id for message in answer for call in message.calls]
        chain = Chain.__new__(Chain)
        chain._hash = self._hash.copy()
        chain.add("".join(["\0", *said, *calls, "\1"]))
        return chain


class Prompt(Struct, gc=False):
    id: str
    text: str


class Exchange(Struct, gc=False):
    """What the model was told, and what it answered."""

    prompts: list[Prompt] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    answer: list[Message] = field(default_factory=list)
    anchor: str = ""
    # The message that memory goes after, if any may.
    host: int | None = None


class History:
    def __init__(self, messages: list[Message], seed: str, *, quoted: bool) -> None:
        self.exchanges = [Exchange()]
        # The first thing typed, be it a command.
        self.opening = ""
        # The command that waits for an answer.
        self.command = ""
        # The model sees neither commands, which are these texts of these messages, nor our answers to them.
        self.commands: dict[int, set[str]] = {}
        self.answers: list[int] = []
        self.answered_commands: list[str] = []
        # Names the history up to the model's last whole answer.
        self.link = ""
        # It has taken in all but the last exchange's answer.
        self.chain = Chain(seed)
        self._quoted = quoted
        for index, message in enumerate(messages):
            if message.side is Side.USER:
                self._told(index, message)
            elif message.side is Side.MODEL:
                self._answered(index, message)
        self.exchanges[-1].anchor = self.chain.name()

    def pass_on_command(self) -> None:
        """What looked like a command is for the model after all."""
        if self.command:
            self.commands.popitem()
            self.command = ""

    def _answered(self, index: int, message: Message) -> None:
        if self.command and not message.calls and not message.sealed:
            self.answers.append(index)
            self.answered_commands.append(self.command)
            self.command = ""
        else:
            self.pass_on_command()
            self.exchanges[-1].answer.append(message)

    def _told(self, index: int, message: Message) -> None:
        exchange = self.exchanges[-1]
        if exchange.answer:
            exchange.anchor = self.chain.name()
            self.chain = self.chain.after(exchange.answer)
            self.link = self.chain.name()
            self.exchanges.append(exchange := Exchange())
        exchange.results += message.results
        if message.stands_for:
            self._summarised(message.stands_for)
        if message.texts:
            self._read(index, message.texts)
        if index not in self.commands or not self.command:
            exchange.host = None if message.closed else index

    def _read(self, index: int, texts: Sequence[str]) -> None:
        prompt_id = ""
        pieces: list[str] = []
        for text in _not_attached(texts):
            if is_summary(text):
                self._summarised(without_injected(text))
                prompt_id, pieces = "", []
            if not (piece := unquoted(typed(text)) if self._quoted else typed(text)):
                continue
            self.opening = self.opening or piece
            self.command = piece if is_command(piece) else ""
            if self.command:
                self.commands.setdefault(index, set()).add(text)
                continue
            self.chain.add(piece)
            # A client adds the next prompt to the message of one that got no answer, which keeps its id.
            prompt_id = prompt_id or self.chain.name()
            pieces.append(piece)
        if pieces:
            self.exchanges[-1].prompts.append(Prompt(prompt_id, "\n\n".join(pieces)))

    def _summarised(self, summary: str) -> None:
        """Prompts that stand before a summary are copies of old ones."""
        self.chain.add(summary)
        self.exchanges[-1].prompts.clear()


def _not_attached(texts: Sequence[str]) -> Iterator[str]:
    """Claude Code puts a slash command's template after it, and OpenCode a file after its name."""
    before = ""
    for text in texts:
        is_file = before.startswith("Called the Read tool with") and text.startswith("<")
        if not is_file and not before.startswith("<command-message>"):
            yield text
        before = text
