"""Works out which new symbol each vanished one became."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby, pairwise

from teamlore.services.graph.anchors.code import Code
from teamlore.services.graph.anchors.tokens import STRUCTURE
from teamlore.services.graph.model import Symbol, symbol_id
from teamlore.v1.code_pb2 import SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD

_ALIKE = 0.6  # the share of pairs of tokens that a renamed symbol keeps
_ALIKE_WITH_ITS_NAME = 0.4
_TELLING_TOKENS = 12  # a shorter definition could be anybody's, so it has to keep its name or its file
_COMMON = 50  # a pair of tokens that more symbols have leads to none of them
_TRIED = 10

_Pairs = frozenset[tuple[str, str]]


class Moves:
    def __init__(self, before: Code, after: Code, matters: Callable[[Symbol], bool]) -> None:
        """Only files that lost a symbol that `matters` are searched."""
        self.found: dict[int, Symbol] = {}
        self._before, self._after = before, after
        self._free = {key: each for key, each in after.symbols.items() if key not in before.symbols}
        self._pairs: dict[int, _Pairs] = {}
        vanished = [each for key, each in before.symbols.items() if key not in after.symbols]
        paths = {each.path for each in vanished if matters(each)}
        # Files first, then what they hold: a member goes where its container went.
        for _, level in groupby(
            sorted((each for each in vanished if each.path in paths), key=_depth), _depth
        ):
            left = [each for each in level if not self._follows_container(each)]
            for sort, alike in groupby(sorted(left, key=_sort), _sort):
                self._match(list(alike), sort)

    def _follows_container(self, old: Symbol) -> bool:
        container = self._before.container(old)
        moved = container and self.found.get(container.id)
        if not (container and moved):
            return False
        return self._take(old, symbol_id(moved.path, moved.name + old.name.removeprefix(container.name)))

    def _take(self, old: Symbol, new_id: int) -> bool:
        if old.id in self.found or new_id not in self._free:
            return False
        self.found[old.id] = self._free.pop(new_id)
        return True

    def _match(self, olds: list[Symbol], sort: int) -> None:
        news = [each for each in self._free.values() if _sort(each) == sort]
        by_text = defaultdict(list)
        for new in news:
            by_text[new.name, self._after.text(new)].append(new)
        for old in olds:  # a plain move needs no parsing
            if len(same := by_text[old.name, self._before.text(old)]) == 1:
                self._take(old, same[0].id)
        olds = [each for each in olds if each.id not in self.found]
        news = [each for each in news if each.id in self._free]
        if olds and news:
            for _, old, new in sorted(self._best_fits(olds, news), key=lambda fit: fit[0], reverse=True):
                self._take(old, new.id)

    def _best_fits(
        self, olds: list[Symbol], news: list[Symbol]
    ) -> Iterable[tuple[tuple[float, ...], Symbol, Symbol]]:
        having: dict[object, list[Symbol]] = defaultdict(list)
        for new in news:
            for clue in (*self._pairs_of(self._after, new), _label(new)):
                having[clue].append(new)
        for old in olds:
            clues = (having[pair] for pair in self._pairs_of(self._before, old))
            votes = Counter(new for holders in clues if len(holders) <= _COMMON for new in holders)
            tried = {*(new for new, _ in votes.most_common(_TRIED)), *having[_label(old)][:_COMMON]}
            fits = [(fit, old, new) for new in tried if (fit := self._fit(old, new))]
            fits.sort(key=lambda each: each[0], reverse=True)
            if len(fits) == 1 or (fits and fits[0][0] > fits[1][0]):  # a tie would be a guess
                yield fits[0]

    def _fit(self, old: Symbol, new: Symbol) -> tuple[float, ...]:
        """Empty if it cannot be the same symbol, and otherwise higher for a better fit."""
        ours, theirs = self._pairs_of(self._before, old), self._pairs_of(self._after, new)
        share = 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
        keeps_name = _label(old) == _label(new)
        container, its_new = self._before.container(old), self._after.container(new)
        keeps_place = bool(container and its_new and self.found.get(container.id, container).id == its_new.id)
        if share < (_ALIKE_WITH_ITS_NAME if keeps_name else _ALIKE):
            return ()
        if len(ours) < _TELLING_TOKENS and old.name and not (keeps_name or keeps_place):
            return ()
        return share, keeps_name, keeps_place, old.start == new.start

    def _pairs_of(self, code: Code, symbol: Symbol) -> _Pairs:
        if symbol.id not in self._pairs:
            words = (each for each in code.nameless_tokens(symbol) if not each.startswith(STRUCTURE))
            self._pairs[symbol.id] = frozenset(pairwise(words))
        return self._pairs[symbol.id]


def called(symbol: Symbol) -> str:
    """What other code calls it."""
    return symbol.short_name or _label(symbol).rpartition(".")[0]


def _label(symbol: Symbol) -> str:
    return symbol.short_name or symbol.path.rpartition("/")[2]


def _depth(symbol: Symbol) -> int:
    return symbol.name.count(".") + bool(symbol.name)


def _sort(symbol: Symbol) -> int:
    """A method may become a function, but not a class. Files are a sort of their own."""
    if not symbol.name:
        return 0
    return SYMBOL_KIND_FUNCTION if symbol.kind == SYMBOL_KIND_METHOD else symbol.kind
