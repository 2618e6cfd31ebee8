"""Refuses a finding that does not quote its sources, whichever distiller proposed it."""

import copy
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice, product

from teamlore.services.ingest.distilling.model import RULES, Finding, Task
from teamlore.services.ingest.echoes import MARK
from teamlore.terms import has_subject, major_terms
from teamlore.transcripts import recalls_memory, without_injected
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.statement_pb2 import Quote

LONGEST_TEXT = 4000
LONGEST_QUOTE = 2000  # the start of a longer one is kept
LONGEST_PART = 500
MOST_QUOTES = 40
MOST_PARTS = 20
_MOST_TRIES = 50

_ONE_MARK = str.maketrans(dict.fromkeys("'`‘’‚‛“”„‟«»‹›「」『』＂＇", '"'))


class Sources:
    """The words of a task that a finding may rest on."""

    def __init__(self, task: Task) -> None:
        self.turns = {turn.id: turn for turn in task.turns}
        self._texts: dict[str, list[tuple[str, str]]] = {}
        self._terms: dict[tuple[str, bool], frozenset[str]] = {}

    def checked(self, finding: Finding) -> Finding | None:
        """A copy whose quotes are the sources' own words, in order, and whose parts are bounded."""
        quotes, text = finding.statement.quotes, finding.text.strip()
        if not 0 < len(text) <= LONGEST_TEXT or not 0 < len(quotes) <= MOST_QUOTES or MARK in text:
            return None
        found = [(quote.source, self._own_words(quote)) for quote in quotes]
        # "Yes" may confirm a quoted proposal, but alone it would bear out any claim.
        substance = major_terms(" ".join(words[:LONGEST_QUOTE] for _, words in found))
        is_whole = any(words == text for _, words in found)
        if (
            not all(words for _, words in found)
            or not has_subject(substance)
            or (len(substance) < 2 and not is_whole)
        ):
            return None
        statement = copy.copy(finding.statement)
        del statement.quotes[:]
        in_order = sorted(dict.fromkeys(found), key=lambda each: self.turns[each[0]].turn.position)
        statement.quotes.extend(
            Quote(source=source, text=words[:LONGEST_QUOTE]) for source, words in in_order
        )
        for parts in (statement.rejected, statement.paths):
            parts[:] = [part for part in parts if 0 < len(part) <= LONGEST_PART][:MOST_PARTS]
        statement.reason = statement.reason[:LONGEST_QUOTE]
        statement.error_signature = statement.error_signature[:LONGEST_QUOTE]
        statement.amends |= finding.amends
        covers = [each for each in finding.covers if each in self.turns]
        # The rules take a text from its sources, and add only words of their own.
        worded = [finding.title, *statement.paths, *([] if finding.distiller == RULES else [text])]
        statement.context[:] = self._lenders("\n".join(worded), {*covers, *(each for each, _ in found)})
        return replace(
            finding,
            text=text,
            statement=statement,
            title=" ".join(finding.title.split())[:LONGEST_PART],
            covers=covers,
            how_to_verify=finding.how_to_verify if len(finding.how_to_verify) <= LONGEST_QUOTE else "",
        )

    def _lenders(self, text: str, own: Collection[str]) -> list[str]:
        """The turns with words of the text that its own lack. Closing or erasing one must reach them."""
        missing, lenders = major_terms(text), set()
        others = [each for each in self.turns if each not in own]
        for turn_ids, in_calls in product((own, others), (False, True)):
            for turn_id in turn_ids:
                if missing and (lent := missing & self._terms_of(turn_id, in_calls)):
                    missing -= lent
                    lenders.add(turn_id)
        return [each for each in others if each in lenders]

    def _terms_of(self, turn_id: str, in_calls: bool) -> frozenset[str]:
        if (turn_id, in_calls) not in self._terms:
            said = _said_in(self.turns[turn_id])
            text = next(said)
            self._terms[turn_id, in_calls] = major_terms("\n".join(said) if in_calls else text)
        return self._terms[turn_id, in_calls]

    def _own_words(self, quote: Quote) -> str:
        """Empty if the turn does not have them. Only white space and quotation marks may differ."""
        wanted = _squeezed(quote.text)
        if quote.source not in self.turns or not wanted or MARK in wanted:
            return ""
        if quote.source not in self._texts:
            self._texts[quote.source] = [
                (text, _squeezed(text)) for text in _said_in(self.turns[quote.source])
            ]
        for text, squeezed in self._texts[quote.source]:
            start = text.find(exact := quote.text.strip())
            if start >= 0 and not (
                _is_inside_a_word(text, start) or _is_inside_a_word(text, start + len(exact))
            ):
                return exact
            for start, end in islice(_places(wanted, text, squeezed), _MOST_TRIES):
                if not (_is_inside_a_word(text, start) or _is_inside_a_word(text, end)):
                    return text[start:end]
        return ""


def _places(wanted: str, text: str, squeezed: str) -> Iterator[tuple[int, int]]:
    """Where in the text these squeezed words stand."""
    start, origins = squeezed.find(wanted), None
    while start >= 0:
        origins = origins or [place for place, character in enumerate(text) if not character.isspace()]
        yield origins[start], origins[start + len(wanted) - 1] + 1
        start = squeezed.find(wanted, start + 1)


def _is_inside_a_word(text: str, place: int) -> bool:
    """Tool arguments are JSON, in which a line starts after the letter of `\\n`."""
    pair = text[max(place - 1, 0) : place + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalpha() and text[max(place - 2, 0)] != "\\"


def _said_in(turn: Asset) -> Iterator[str]:
    """Without what Teamlore itself put there."""
    yield without_injected(turn.text)
    for call in turn.turn.tool_calls:
        if not recalls_memory(call.name, call.arguments):
            yield from (without_injected(call.arguments), without_injected(call.result))


def _squeezed(text: str) -> str:
    return "".join(text.split()).translate(_ONE_MARK)
