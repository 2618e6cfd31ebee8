"""Shrinks a conversation at TencentDB's three thresholds. The same messages always shrink the same way."""

from collections.abc import Mapping, Sequence

import msgspec

from teamlore.services.gateway.tdai.offload_messages import Json, Message, exchanges
from teamlore.shorten import shorten

# Shares of the context window: where each level starts, and what dropping messages aims for.
MILD, AGGRESSIVE, EMERGENCY = 0.5, 0.85, 0.95
AGGRESSIVE_AIM, EMERGENCY_AIM = 0.8, 0.75
CANVAS_SHARE = 0.1
RECENT_EXCHANGES = 3  # the model is still working with these
KEPT_OF_RECENT_RESULT = 1000
BYTES_A_TOKEN = 4

CANVAS_TAG = "current_task_context"
OFFLOADED = "[Offloaded Tool Result"
_CANVAS_MARK = "_mmdContextMessage"


def level_of(ratio: float) -> str:
    levels = {"emergency": EMERGENCY, "aggressive": AGGRESSIVE, "mild": MILD}
    return next((level for level, least in levels.items() if ratio >= least), "fastpath")


def is_canvas(message: Message) -> bool:
    """Some clients drop the mark."""
    is_tagged = message.text.startswith(f"<{CANVAS_TAG}>") and message.text.endswith(f"</{CANVAS_TAG}>")
    return message.is_prompt and (is_tagged or bool(message.sent.get(_CANVAS_MARK)))


class Compaction:
    def __init__(self, messages: Sequence[Message], window: int, total: int, tokens: Sequence[float]) -> None:
        """`total` also counts what is not in the messages, such as the tools' schemas."""
        sizes = {message: _size(message.sent) for message in messages}
        if len(tokens) != len(messages):
            tokens = [size / BYTES_A_TOKEN for size in sizes.values()]
        scale = min(1.0, total / (sum(tokens) or 1))
        self._tokens = {message: count * scale for message, count in zip(messages, tokens, strict=True)}
        self._sizes, self._window = sizes, window
        self._total = total - sum(self._tokens[message] for message in messages if is_canvas(message))
        self._exchanges = exchanges([message for message in messages if not is_canvas(message)])
        self.counts = dict.fromkeys(("mildReplacements", "aggressiveDeleted", "emergencyDeleted"), 0)

    def run(self, level: str, stand_ins: Mapping[int, str], canvas: str) -> tuple[list[Json], bool]:
        """`stand_ins` are by the `id` of a stored result's holder. Also says whether the canvas went in."""
        cost = len(canvas.encode()) / BYTES_A_TOKEN
        has_canvas = bool(canvas and self._exchanges) and cost <= CANVAS_SHARE * self._window
        self._total += cost * has_canvas
        if level != "fastpath":
            for exchange in self._exchanges[:-RECENT_EXCHANGES]:
                self._replace(exchange, stand_ins, 0)
        if level in ("aggressive", "emergency"):
            self.counts["aggressiveDeleted"] = self._drop(AGGRESSIVE_AIM, RECENT_EXCHANGES, prompts_too=False)
        if level == "emergency":
            for exchange in self._exchanges[-RECENT_EXCHANGES:]:
                if self._total > EMERGENCY_AIM * self._window:
                    self._replace(exchange, stand_ins, KEPT_OF_RECENT_RESULT)
            self.counts["emergencyDeleted"] = self._drop(EMERGENCY_AIM, 1, prompts_too=True)
        runs = [[message.sent for message in exchange] for exchange in self._exchanges]
        if has_canvas:  # late, since it changes with every step and would spoil the prompt cache after it
            content = [{"type": "text", "text": f"<{CANVAS_TAG}>\n{canvas}\n</{CANVAS_TAG}>"}]
            place = len(runs) - (not _is_instruction(self._exchanges[-1]))
            runs.insert(place, [{"role": "user", "content": content, _CANVAS_MARK: "active"}])
        return [sent for run in runs for sent in run], has_canvas

    def _replace(self, exchange: Sequence[Message], stand_ins: Mapping[int, str], keep: int) -> None:
        for message in exchange:
            for result in message.results:
                if stand_in := stand_ins.get(id(result.holder)):
                    shorter = f"{stand_in}\n{shorten(result.text, keep)}" if keep else stand_in
                    if len(shorter) < len(result.text):
                        result.replace_text(shorter)
                        self.counts["mildReplacements"] += 1
            size = _size(message.sent)
            saved = self._tokens[message] * (1 - size / self._sizes[message])
            self._tokens[message], self._sizes[message] = self._tokens[message] - saved, size
            self._total -= saved

    def _drop(self, aim: float, recent: int, *, prompts_too: bool) -> int:
        """Oldest first, and whole exchanges. Instructions and the first and last prompt always stay."""
        prompts = [
            place
            for place, exchange in enumerate(self._exchanges)
            if any(each.is_prompt for each in exchange)
        ]
        spared = {*prompts[:1], *prompts[-1:]} if prompts_too else set(prompts)
        kept, dropped = [], 0
        for place, exchange in enumerate(self._exchanges):
            is_needed = place in spared or place >= len(self._exchanges) - recent or _is_instruction(exchange)
            if is_needed or self._total <= aim * self._window:
                kept.append(exchange)
            else:
                dropped += len(exchange)
                self._total -= sum(self._tokens[message] for message in exchange)
        self._exchanges = kept
        return dropped


def _is_instruction(exchange: Sequence[Message]) -> bool:
    return any(message.role in ("system", "developer") for message in exchange)


def _size(sent: Json) -> int:
    return len(msgspec.json.encode(sent))
