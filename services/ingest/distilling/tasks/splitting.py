"""Splits a conversation into tasks.

A wrong cut parts a decision from its corrections, while a missed one only makes a task longer. So a prompt
stays in its task unless something speaks for a new one.
"""

from collections.abc import Sequence

from teamlore.cues import ADVICE
from teamlore.services.ingest.distilling.model import Task
from teamlore.services.ingest.distilling.tasks import prompts
from teamlore.services.ingest.distilling.tasks.complaints import complaint_in
from teamlore.services.ingest.distilling.tasks.marks import errors_in
from teamlore.v1.asset_pb2 import Asset

MOST_TURNS = 400
MOST_BYTES = 4_000_000
_PAUSE = 4 * 3600  # seconds

_ARGUMENTS_READ = 300  # a call names its file first
# The share of a prompt's words that its task has used, from which on it is about the same thing.
_SAME_AFTER_A_BREAK, _SAME_AFTER_WORK, _SAME_IN_TALK = 0.5, 0.3, 0.1


def split_tasks(turns: Sequence[Asset]) -> list[Task]:
    """Later turns never move an earlier boundary, and splitting from any boundary on gives the same tasks."""
    growing: list[_Growing] = []
    for turn in turns:
        if not growing or growing[-1].ends_before(turn):
            growing.append(_Growing())
        growing[-1].add(turn)
    return [Task(each.turns) for each in growing]


class _Growing:
    def __init__(self) -> None:
        self.turns: list[Asset] = []
        self._bytes = 0
        self._words: set[str] = set()  # of its prompts, and of the replies that they followed
        self._files: set[str] = set()  # that its prompts and tool calls name
        self._has_subject = False
        self._worked = False  # since the last prompt
        self._was_question = False  # the last prompt
        self._settling = False  # the last prompt answered or corrected the assistant

    def add(self, turn: Asset) -> None:
        if prompts.is_prompt(turn):
            words, reply = prompts.subject_words(turn.text), self.turns[-1].text if self.turns else ""
            self._words |= words | prompts.subject_words(reply)
            self._files |= prompts.file_names(turn.text)
            self._has_subject |= bool(words)
            self._worked = False
            start = prompts.opening(turn.text)
            self._was_question = prompts.asks_a_question(start) or start.endswith("?")
            self._settling = bool(self.turns) and (prompts.awaits_answer(reply) or prompts.carries_on(start))
        elif turn.turn.tool_calls:
            self._worked = self._has_subject = True
            for call in turn.turn.tool_calls:
                files = prompts.file_names(call.arguments[:_ARGUMENTS_READ]) - self._files
                self._files |= files
                self._words.update(*map(prompts.subject_words, files))
        self.turns.append(turn)
        self._bytes += _size(turn)

    def ends_before(self, turn: Asset) -> bool:
        last = self.turns[-1]
        fullness = max((len(self.turns) + 1) / MOST_TURNS, (self._bytes + _size(turn)) / MOST_BYTES)
        if fullness > 1 or turn.access != last.access or turn.scope != last.scope:
            return True
        return prompts.is_prompt(turn) and self._has_subject and self._is_new_request(turn, fullness > 0.5)

    def _is_new_request(self, prompt: Asset, is_long: bool) -> bool:
        last, start = self.turns[-1], prompts.opening(prompt.text)
        is_announced = prompts.changes_subject(start)
        words = prompts.subject_words(prompt.text)
        if not is_announced and (
            prompts.carries_on(start) or not prompts.has_own_subject(words) or _complains(prompt)
        ):
            return False
        known = prompts.share_known(words, self._words | prompts.subject_words(last.text))
        is_question = prompts.asks_a_question(start)
        is_request = is_question or prompts.asks_for_work(start)
        is_answered = not prompts.is_prompt(last)
        is_asked = is_answered and (prompts.awaits_answer(last.text) or _ends_on_advice(last.text))
        is_finished = is_answered and not is_asked and (self._worked or prompts.reports_done(last.text))
        is_strange = known < _SAME_IN_TALK
        if is_announced:
            # In the middle of a discussion, people make an aside and then answer.
            return is_finished or not (is_asked or self._settling) or is_strange
        before, now = last.provenance, prompt.provenance
        if now.said_time.seconds - before.said_time.seconds >= _PAUSE:
            return known < _SAME_AFTER_A_BREAK and (
                is_request or is_finished or (is_strange and not is_asked)
            )
        if len({before.origin.branch, now.origin.branch} - {""}) > 1:
            return known < _SAME_AFTER_WORK and (is_request or not is_asked)
        if is_finished:
            files = prompts.file_names(prompt.text)
            if files & self._files:
                return is_long
            same = _SAME_AFTER_A_BREAK if files and self._files else _SAME_AFTER_WORK
            # A rule or an error that follows work is about that work, whatever its words.
            is_remark = prompts.lays_down_a_rule(start) or bool(errors_in(prompt.text))
            return is_long or (known < same if is_request else is_strange and not is_remark)
        if is_asked or not is_answered:
            return False
        # After a proposal an order may be its amendment. After an answer it is not.
        is_next = (is_request and self._was_question) or is_question
        return is_long or (is_next and is_strange and not self._settling)


def _complains(prompt: Asset) -> bool:
    return bool(complaint_in(prompt.text, after_work=True, after_question=False)[0])


def _ends_on_advice(reply: str) -> bool:
    """A proposal waits for an answer as a question does."""
    return any(map(ADVICE.find, prompts.sentences(prompts.own_words(reply))[-1:]))


def _size(turn: Asset) -> int:
    """Of what was said alone, since the rest of an asset changes with use."""
    return len(turn.text) + turn.turn.ByteSize()
