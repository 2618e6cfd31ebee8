"""Compiles a language's query, without the patterns that cannot match."""

import re
from functools import lru_cache

from msgspec import Struct
from tree_sitter import Node, Query

from teamlore.services.graph.languages import Language, grammar

_ROLE = re.compile(r"@(\w+\.\w+)")
_COMMENT = re.compile(r"^\s*;.*", re.MULTILINE)
_TEXT_TEST = re.compile(r'#(?:eq|any-of)\? @[\w.]+((?:\s+"[^"\\]*")+)')
_PATTERN_START = re.compile(r"\n(?=[(\[])")
_OUTERMOST_TYPE = re.compile(r"\(+([a-z]\w*)[\s)]")


class Pattern(Struct, frozen=True, gc=False):
    position: int
    role: str  # its one dotted capture, such as `define.function`
    family: str  # `define`
    settings: dict[str, str]


class Patterns:
    def __init__(self, language: Language, source: str) -> None:
        self.all: list[Pattern] = []
        self._query = query = Query(grammar(language.name), source)
        self._words: list[set[bytes]] = []  # if any, a pattern can only match a file that has one of them
        encoded = source.encode()
        for position in range(query.pattern_count):
            text = encoded[query.start_byte_for_pattern(position) : query.end_byte_for_pattern(position)]
            (role,) = set(_ROLE.findall(text.decode()))
            settings = {key: value or "" for key, value in query.pattern_settings(position).items()}
            self.all.append(Pattern(position, role, role.partition(".")[0], settings))
            test = _TEXT_TEST.search(text.decode())
            self._words.append({word.strip('"').encode() for word in test[1].split()} if test else set())
        self._any_word = set[bytes]().union(*self._words)

    def query_for(self, source: bytes) -> Query:
        return _query_with(self, frozenset(filter(source.__contains__, self._any_word)))

    def given(self, words: frozenset[bytes]) -> Query:
        """A pattern that tests text pays for every node that fails the test."""
        idle = {p.position for p, own in zip(self.all, self._words, strict=True) if own and not own & words}
        if all(pattern.position in idle for pattern in self.all if pattern.role == "test.is"):
            idle.update([pattern.position for pattern in self.all if pattern.family in ("test", "flow")])
        query = self._query.copy()
        for position in idle:
            query.disable_pattern(position)
        return query


_query_with = lru_cache(maxsize=512)(Patterns.given)
_compiled: dict[Language, Patterns] = {}


def patterns_of(language: Language) -> Patterns:
    if language not in _compiled:
        _compiled[language] = Patterns(language, _COMMENT.sub("", language.query()))
    return _compiled[language]


def patterns_for_stub(language: Language, root: Node) -> Patterns:
    """Compiling is slow, and a stub may be all that is read of its language: JavaScript's is TypeScript."""
    if language in _compiled:
        return _compiled[language]
    rules = grammar(language.name)
    absent = {
        rules.node_kind_for_id(kind)
        for kind in range(rules.node_kind_count)
        if rules.node_kind_is_named(kind)
    }
    absent -= set(re.findall(r"\((\w+)", str(root)))
    texts = [
        text
        for text in _PATTERN_START.split(_COMMENT.sub("", language.query()))
        if not ((outermost := _OUTERMOST_TYPE.match(text)) and outermost[1] in absent)
    ]
    return Patterns(language, "\n".join(texts))
