"""Reads a task as what a person said each time, between what the model said before and after."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from teamlore.services.ingest.distilling.statements import cues
from teamlore.services.ingest.distilling.statements.claims import is_firm, without_opener
from teamlore.services.ingest.distilling.statements.pasted import own_sentences
from teamlore.services.ingest.distilling.statements.sentences import Sentence, read_sentences
from teamlore.v1.asset_pb2 import TURN_ROLE_ASSISTANT, TURN_ROLE_TASK, TURN_ROLE_USER, Asset

# A reply shows in its first sentences how it stands to what it answers.
_START = 2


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
        bare = map(without_opener, self.said)
        return [each for each in bare if each.terms and (is_firm(each) or cues.REQUEST(each))]

    @cached_property
    def asks(self) -> bool:
        bare = map(without_opener, self.said)
        return any(cues.QUESTION(each) and not cues.REQUEST(each) for each in bare)

    @cached_property
    def objects(self) -> bool:
        start = self.said[:_START]
        if any(cues.OBJECTION(each) and not cues.QUESTION(each) for each in start):
            return True
        return bool(self.firm) and not self.asks and any(map(cues.CONCESSION, self.after[:_START]))

    @cached_property
    def reverses(self) -> bool:
        """Whether the person takes back something that was agreed."""
        return bool(self.firm) and any(map(cues.REVERSAL, self.said[:_START]))

    @cached_property
    def assents(self) -> bool:
        return bool(self.said) and (cues.ASSENT(self.said[0]) or self.adopts)

    @cached_property
    def adopts(self) -> bool:
        return any(cues.ADOPTION(each) and is_firm(each) for each in self.said[:_START])

    @cached_property
    def offers(self) -> list[Sentence]:
        """What the model proposed or asked."""
        return [
            each
            for each in self.before
            if each.weight >= 1
            and (cues.PROPOSAL(without_opener(each)) or cues.QUESTION(each))
            and not cues.RECALLED(each)
        ]


def exchanges_of(turns: Sequence[Asset]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    last_words: list[Sentence] = []
    for turn in turns:
        role = turn.turn.role
        if role in (TURN_ROLE_USER, TURN_ROLE_TASK):
            exchanges.append(Exchange(turn, own_sentences(turn) if role == TURN_ROLE_USER else [], last_words))
            last_words = []
        elif role == TURN_ROLE_ASSISTANT:
            words = read_sentences(turn)
            last_words = words or last_words
            if exchanges:
                exchanges[-1].replies.append(turn)
                exchanges[-1].after += words
    return exchanges
