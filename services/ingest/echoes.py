"""Takes out of a reply what only repeats recalled memory: it is no evidence, and would outlive a purge."""

import re
from collections.abc import Iterable, Iterator, Sequence

MARK = "[recalled]"
# In weights: six words in a row are a quotation, and so is a whole sentence of three.
_RUN, _SHORTEST_SENTENCE = 12, 6

_UNSPACED = "\u3041-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]++(?:[-./:'’][^\W{_UNSPACED}]++)*+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
# A pack's fence and labels are nobody's words, and a speaker's name is not part of theirs.
_NOT_QUOTED = re.compile(r"^(?:[#<].*|@[^:\n]*:)", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?;:](?=\s)|[。！？；：\n]")


class Echoes:
    def __init__(self, recalled: Iterable[str]) -> None:
        self._quotations: set[tuple[str, ...]] = set()
        for text in recalled:
            for sentence in _SENTENCE_END.split(_NOT_QUOTED.sub("", text)):
                words = _WORD.findall(sentence.casefold())
                for start in range(len(words)):
                    *_, (run, weight) = _runs(words, start)
                    if weight >= (_RUN if start else _SHORTEST_SENTENCE):
                        self._quotations.add(run)

    def removed_from(self, text: str) -> str:
        """Empty if nothing else was said."""
        if not self._quotations:
            return text
        found = list(_WORD.finditer(text))
        words = [each[0].casefold() for each in found]
        pieces, position, reached = [], 0, 0
        for start in range(len(words)):
            lengths = [len(run) for run, _ in _runs(words, start) if run in self._quotations]
            if lengths and start + lengths[-1] > reached:
                if start > reached or not pieces:
                    pieces += [text[position : found[start].start()], MARK]
                reached = start + lengths[-1]
                position = found[reached - 1].end()
        pieces.append(text[position:])
        is_all_echo = len(pieces) > 1 and not any(map(_WORD.search, pieces[::2]))
        return "" if is_all_echo else "".join(pieces)


def _runs(words: Sequence[str], start: int) -> Iterator[tuple[tuple[str, ...], int]]:
    """Ever longer, up to a quotation's weight. A character of Chinese is about half a word."""
    weight = 0
    for end in range(start, len(words)):
        weight += 1 if _IS_UNSPACED(words[end]) else 2
        yield tuple(words[start : end + 1]), weight
        if weight >= _RUN:
            return
