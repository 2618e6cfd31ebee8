"""Reads a task as what a person said each time, between what the model said before and after."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from teamlore import cues
from teamlore.services.ingest.distilling.statements.claims import is_firm, sort_of, without_opener
from teamlore.services.ingest.distilling.statements.pasted import own_sentences
from teamlore.services.ingest.distilling.statements.recaps import recap_in
from teamlore.services.ingest.distilling.statements.sentences import Sentence, read_sentences, terms_of
from teamlore.v1.asset_pb2 import TURN_ROLE_ASSISTANT, TURN_ROLE_TASK, TURN_ROLE_USER, Asset

# A reply shows in its first sentences how it stands to what it answers.
_START = 2
_ORDINALS, _LETTERS = ("first", "second", "third", "一", "二", "三"), {"1": "a", "2": "b", "3": "c"}
_PICK = re.compile(
    r"(?:(?:ok|yes|let's|go|do|use|take|with|the|option|好|就|用|选|方案|第)[ ,，]*+)*+"
    rf"(?:(?P<label>[a-d1-4])|(?P<ordinal>{'|'.join(_ORDINALS)})(?: one| option|[个种])?)"
    r"(?:[.,)，。吧]| -| because| please|$)"
)
_REPORT = cues.Cue(r"^(?:i |i've )?(?:\w+ed|wrote|made|ran|built), ^已")  # of work done
_PICK_BY_NAME = re.compile(r"(?:let's )?(?:go with|copy|follow)(?=(?: \S+){1,3}$)")
_OPTION = re.compile(r"(?:option |方案 ?)([a-d1-4])(?![a-z\d])")


@dataclass(eq=False)
class Exchange:
    turn: Asset
    said: list[Sentence]  # the person's own words
    before: list[Sentence]  # the model's last words, which they answer
    replies: list[Asset] = field(default_factory=list)
    after: list[Sentence] = field(default_factory=list)  # the words of those replies

    @cached_property
    def firm(self) -> list[Sentence]:
        """What the person lays down. "Can you make it 7?" does so too."""
        bare = (each for each in map(without_opener, self.said) if each.terms and not cues.GESTURE(each))
        return [each for each in bare if is_firm(each) or _asks_for_value(each)]

    @cached_property
    def asks(self) -> bool:
        bare = map(without_opener, self.said)
        return any(cues.QUESTION(each) and not cues.REQUEST(each) for each in bare)

    @cached_property
    def objects(self) -> bool:
        start = self.said[:_START]
        if any(cues.OBJECTION(each) and not cues.QUESTION(each) for each in start):
            return True
        # People object in more ways than can be listed, but a model gives in with the same few words.
        return bool(self.firm) and not self.asks and any(map(cues.CONCESSION, self.after[:_START]))

    @cached_property
    def has_worked(self) -> bool:
        return any(reply.turn.tool_calls for reply in self.replies)

    @cached_property
    def is_restated(self) -> bool:
        """Whether the model's reply starts by saying it back."""
        said = terms_of(self.firm)
        shared = said & terms_of(self.after[: _START + 1])
        return len(shared) >= min(2, len(said)) or any(each.numbers & shared for each in self.firm)

    @cached_property
    def reverses(self) -> bool:
        """Whether the person takes back something that was agreed."""
        return bool(self.firm) and any(map(cues.REVERSAL, self.said[:_START]))

    @cached_property
    def retracts(self) -> bool:
        """Whether they take back their last words, and put nothing whole in their place."""
        start = self.said[:_START]
        return any(map(cues.RETRACTION, start)) and not any(map(sort_of, self.firm))

    @cached_property
    def assents(self) -> bool:
        return bool(self.said) and (cues.ASSENT(self.said[0]) or self.adopts or bool(self.picked))

    @cached_property
    def picked(self) -> list[Sentence]:
        """The option that the person chose, by its place in a list or by its name."""
        if not self.said or self.asks:
            return []
        if not (choice := _PICK.match(self.said[0].plain)):
            first = without_opener(self.said[0])
            named = _PICK_BY_NAME.match(first.plain)
            name = first.part(named.end()).terms if named else frozenset()
            naming = [each for each in self.before if name and name <= each.terms]
            return naming if len(naming) == 1 and not cues.QUESTION(naming[0]) else []
        label = choice["label"] or str(_ORDINALS.index(choice["ordinal"]) % 3 + 1)
        names = {label, _LETTERS.get(label, label)} if choice["ordinal"] else {label}
        lines = [each.line for each in self.before if _option_name(each) in names]
        return [each for each in self.before if each.line in lines[-1:]][:2]

    @cached_property
    def adopts(self) -> bool:
        return any(cues.ADOPTION(each) and is_firm(each) for each in self.said[:_START])

    @cached_property
    def recap(self) -> list[Sentence]:
        """The person's comes before the model's."""
        return recap_in(self.said) or recap_in(self.after)

    @cached_property
    def takes_a_value(self) -> bool:
        """Whether they agree to a proposed value, and the model then gives it as how things are."""
        if not self.assents or self.objects or self.asks or self.has_worked:
            return False
        values = terms_of([*self.offers, *self.firm])
        is_brief = len(self.after) <= _START and bool(self.offers)
        told = (each for each in self.after if is_firm(each) and not _REPORT(without_opener(each)))
        return is_brief and any(each.numbers & values for each in told)

    @cached_property
    def was_consulted(self) -> bool:
        """Whether the model had proposed something or asked what is wanted."""
        return any(cues.PROPOSAL(without_opener(each)) or cues.WISH(each) for each in self.offers)

    @cached_property
    def offers(self) -> list[Sentence]:
        """What the model proposed or asked."""
        return [
            each
            for each in self.before
            if each.weight >= 1
            and (cues.PROPOSAL(without_opener(each)) or cues.QUESTION(each))
            and not (cues.RECALLED(each) or cues.CHECK_IN(each))
        ]


def _option_name(sentence: Sentence) -> str:
    named = _OPTION.match(sentence.plain)
    return named[1] if named else sentence.label


def _asks_for_value(sentence: Sentence) -> bool:
    return cues.REQUEST(sentence) and not cues.CHORE(sentence) and not cues.HEDGE(sentence)


def exchanges_of(turns: Sequence[Asset]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    last_words: list[Sentence] = []
    for turn in turns:
        role = turn.turn.role
        if role in (TURN_ROLE_USER, TURN_ROLE_TASK):
            exchanges.append(
                Exchange(turn, own_sentences(turn) if role == TURN_ROLE_USER else [], last_words)
            )
            last_words = []
        elif role == TURN_ROLE_ASSISTANT:
            words = read_sentences(turn)
            last_words = words or last_words
            if exchanges:
                exchanges[-1].replies.append(turn)
                exchanges[-1].after += words
    return exchanges
