"""Blanks the macros and conditionals that the C and C++ grammars cannot read. Every position stays."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

_TOKEN = re.compile(
    rb"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<directive>\#(?:\\\r?\n|"[^"\n]*"|//[^\n]*|/\*.*?(?:\*/|\Z)|[^\n])*)
    |(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z)
    |"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\d[\w']*|\w+|::|[^\s\\]""",
    re.DOTALL | re.VERBOSE,
)
_CONDITIONAL = re.compile(rb"#\s*(?:(?P<never>if\s+0\s*(?:$|/))|(?P<word>if|el|endif))")
_NAME = re.compile(rb"[A-Za-z_]\w*$")
_ELSE = re.compile(rb"\s*else\b")
_KEPT = re.compile(rb"#\s*(?:define|include)")
_IN_DIRECTIVE = re.compile(rb'"[^"\n]*"|/\*.*?(?:\*/|\Z)', re.DOTALL)
_COMMENT_LINE = re.compile(rb"(?:[^\\\n]|\\(?!\r?\n))+")  # but not the backslash that continues it
_AFTER_BARE_POINTER = re.compile(rb"\[|\s+=")  # as in `new Item*[count]` and `<Item* = nullptr>`
_MACRO = re.compile(rb"_*[A-Z][A-Z\d_]+|__[a-z]\w*")
_ATTRIBUTE = re.compile(rb"API|EXPORT|EXTERN|INLINE|CALL|DECL|PUBLIC|STATIC|CONST|UNUSED|ATTR|^__")
_NOT_A_LINE_END = re.compile(rb"[^\r\n]")
TITLED_TESTS = frozenset({b"TEST_CASE", b"TEST_CASE_METHOD", b"TEST_CASE_FIXTURE", b"SCENARIO"})


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


_RECORDS = _words("class struct union enum")
_SPECIFIERS = _RECORDS | _words(
    """static extern inline const constexpr consteval constinit volatile virtual explicit friend mutable
    typename typedef register thread_local restrict final"""
)
_PRIMITIVES = _words("unsigned signed long short int char double")
_STATEMENTS = _words("return else do if for while switch case goto new delete throw co_return co_await")
_OPENERS = _words("namespace template using typedef public private protected signals }")
_QUALIFIERS = _words("const noexcept override final &")
_ENDS = _words("; { } :")
_CLOSERS = {b"(": b")", b"<": b">"}
_LONGEST = 200  # tokens in a pair of brackets, or in the start of a declaration


@dataclass
class _Conditional:
    is_clean: bool  # it starts, and each branch ends, between two statements
    depth: int  # of brackets where it starts
    is_never: bool
    is_balanced: bool = True
    directives: list[tuple[int, int]] = field(default_factory=list)


def readable(source: bytes) -> bytes:
    result = bytearray(source)
    for start, end in _unreadable_conditionals(source):
        result[start:end] = _NOT_A_LINE_END.sub(b" ", result[start:end])
    for start, end in _Macros(bytes(result)).spans:
        result[start:end] = _NOT_A_LINE_END.sub(b" ", result[start:end])
    return bytes(result)


def _unreadable_conditionals(source: bytes) -> list[tuple[int, int]]:
    """One inside a statement loses its directives. If its branches open brackets, only the first is kept."""
    spans: list[tuple[int, int]] = []
    around: list[_Conditional] = []
    depth, last = 0, b";"
    for token in _TOKEN.finditer(source):
        if token.lastgroup not in ("comment", "directive"):
            last = token[0]
            depth += (last in b"{(") - (last in b"})")
        elif token.lastgroup == "comment":
            continue
        elif not (directive := _CONDITIONAL.match(token[0])):
            spans += _in_directive(source, *token.span(), last)
        else:
            word = directive["word"] or b"if"
            if word == b"if":
                around.append(_Conditional(True, depth, bool(directive["never"])))
            if not around:
                continue
            conditional = around[-1]
            conditional.is_clean &= last in b";{}" and not _ELSE.match(source, token.end())
            conditional.is_balanced &= depth == conditional.depth
            conditional.directives.append(token.span())
            if word == b"el":
                depth = conditional.depth
            elif word == b"endif":
                _leave_out(around.pop(), spans)
    return spans


def _in_directive(source: bytes, start: int, end: int, last: bytes) -> list[tuple[int, int]]:
    """The grammars end a macro at a comment in it. `last` is the token before the directive."""
    if last not in b";{}" and not _KEPT.match(source, start):
        return [(start, end)]
    spans = []
    for inner in _IN_DIRECTIVE.finditer(source, start, end):
        if inner[0].startswith(b"/") and inner.end() < end - 1:
            spans += [line.span() for line in _COMMENT_LINE.finditer(source, *inner.span())]
    return spans


def _leave_out(conditional: _Conditional, spans: list[tuple[int, int]]) -> None:
    first, second, *_ = directives = conditional.directives
    if conditional.is_never:
        whole = (first[0], second[1])
    elif not conditional.is_balanced:
        whole = (second[0], directives[-1][1])
    elif conditional.is_clean:
        return
    else:
        whole = first
    while spans and spans[-1][0] >= whole[0] and spans[-1][1] <= whole[1]:
        spans.pop()  # so that nesting blanks nothing twice
    spans += [whole, *directives]


class _Macros:
    """Finds those that decorate declarations, by there being more words than a type and a name."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._tokens = [t for t in _TOKEN.finditer(source) if t.lastgroup not in ("comment", "directive")]
        self._texts = [token[0] for token in self._tokens] + [b"}"] * 8
        self.spans: list[tuple[int, int]] = []
        for at in range(len(self._tokens)):
            if self._texts[at - 1] in _ENDS:
                self._statement(at)
            elif self._texts[at].endswith(b'"') and self._is_macro(at + 1):  # as in `"%" PRIu64`
                self._blank(at + 1, at + 2 if self._texts[at + 2].startswith(b'"') else at)
            elif self._texts[at] == b"*" and self._texts[at - 1] == b"::":  # a pointer to a member
                self._blank(at - 2, at)
            elif self._texts[at] == b"*" and _AFTER_BARE_POINTER.match(source, self._tokens[at].end()):
                self._blank(at, at + 1)

    def _blank(self, first: int, after: int) -> None:
        self.spans += [token.span() for token in self._tokens[first:after]]

    def _past(self, at: int, opener: bytes) -> int:
        """The token after the brackets that open here, if any do."""
        depth, closer = 0, _CLOSERS[opener]
        for position in range(at, min(at + _LONGEST, len(self._tokens))) if self._texts[at] == opener else ():
            text = self._texts[position]
            depth += (text == opener) - (text == closer)
            if not depth:
                return position + 1
            if text == b";":
                break
        return at

    def _is_macro(self, at: int) -> bool:
        return bool(_MACRO.fullmatch(self._texts[at]))

    def _statement(self, at: int) -> None:
        texts = self._texts
        if texts[at] == b"template":
            at = self._past(at + 1, b"<")
        elif texts[at] == b"extern" and texts[at + 1].startswith(b'"'):
            at += 2
        for _ in range(_LONGEST):
            after = self._past(at + 1, b"(") if self._is_macro(at) else at
            if texts[at] in TITLED_TESTS and texts[after] == b"{":
                self._blank(at + 3 if _NAME.match(texts[at + 2]) else at + 2, after - 1)
            if after == at or not self._stands_alone(at, after):
                break
            self._blank(at, after)
            at = after
        if self._wraps_function(at, after):
            self._blank(at, at + 2)
            self._blank(after - 1, after)
            at += 2
        self._declaration(at)

    def _wraps_function(self, at: int, after: int) -> bool:
        """As in `UNUSED(static int f(void)) {`."""
        texts = self._texts
        if after - at < 7 or texts[after - 2] != b")" or texts[after] not in b";{" or not self._at_margin(at):
            return False
        head = list(takewhile(lambda text: text != b"(", texts[at + 2 : after]))
        return len(head) > 1 and all(_NAME.match(text) or text == b"*" for text in head)

    def _at_margin(self, at: int) -> bool:
        start = self._tokens[at].start()
        return self._source[start - 1 : start] in b"\n"

    def _stands_alone(self, at: int, after: int) -> bool:
        """As `Q_OBJECT` or `BEGIN_NAMESPACE` does. The last member of a list does not."""
        following = self._texts[after]
        if after > at + 1 and following == b"}":
            return self._at_margin(at)
        if after < len(self._tokens) and _NAME.match(following) and self._at_margin(at):
            gap = self._source.count(b"\n", self._tokens[after - 1].end(), self._tokens[after].start())
            return gap > 1 or following in _OPENERS
        if following == b"}":
            return b"END" in self._texts[at] and self._texts[at - 1] != b"{"
        return following in _OPENERS

    def _declaration(self, at: int) -> None:
        texts, start = self._texts, at
        at += texts[at] == b"~"
        words: list[tuple[int, int]] = []  # the first token of each, and the one after it
        stars = 0
        while at - start < _LONGEST and (_NAME.match(text := texts[at]) or text in b"*&"):
            after = at + 1
            if text in _STATEMENTS:
                return
            if text in b"*&":
                stars += texts[at - 1] not in b"*&" and texts[at - 1] != b"const"
            elif text not in _SPECIFIERS and not (text in _PRIMITIVES and texts[at - 1] in _PRIMITIVES):
                after = self._word(at)
                words.append((at, after))
            at = after
        if not (words or texts[at] == b"~") or stars > 1:
            return
        if texts[at] == b"}":  # macros that stand for members, unless they are the last of a list
            is_list = texts[start - 1] != b";" and _RECORDS.isdisjoint(texts[max(start - 3, 0) : start])
            if not is_list and b"enum" not in texts[max(start - 3, 0) : start]:
                self._blank(start, at if all(self._is_macro(first) for first, _ in words) else start)
            return
        is_record = texts[at] in b"{:" and texts[words[0][0] - 1] in _RECORDS and not stars
        if texts[at] == b"~":
            at = self._word(at + 1)
            words.append((at - 1, at))
        if self._thin(words, 1 if is_record else 2, at) and texts[at] == b"(":
            self._trailing(self._past(at, b"("), words)

    def _word(self, at: int) -> int:
        """Where a name ends, with its qualifiers and type arguments, or a macro with its arguments."""
        texts = self._texts
        after = self._past(at + 1, b"(") if self._is_macro(at) else at
        if after > at + 1 and _NAME.match(texts[after]) and texts[after] not in _QUALIFIERS | _STATEMENTS:
            is_one_line = (
                b"\n" not in self._source[self._tokens[after - 1].end() : self._tokens[after].start()]
            )
            if is_one_line or self._at_margin(at):
                return after
        after = self._past(at + 1, b"<")
        while texts[after] == b"::" and after - at < _LONGEST:
            after = self._past(after + 2 + (texts[after + 1] == b"~"), b"<")
        return min(after, len(self._tokens))

    def _thin(self, words: list[tuple[int, int]], wanted: int, end: int) -> bool:
        """Blanks macros until so many words are left. Says whether the last one is still the name."""
        texts = self._texts
        macros = [
            (first, after)
            for first, after in words[:-1]
            if self._is_macro(first) and (after == first + 1 or texts[first + 1] == b"(")
        ]
        macros.sort(key=lambda word: (word[1] == word[0] + 1, not _ATTRIBUTE.search(texts[word[0]])))
        spare = max(0, len(words) - wanted)
        for first, after in macros[:spare]:
            self._blank(first, after)
        for first, after in macros[spare:]:
            if after > first + 1:  # it wraps the type, as in `API(int) f()`
                self._blank(first, first + 2)
                self._blank(after - 1, after)
        last = words[-1][0]
        if spare > len(macros) and self._is_macro(last):  # as in `int count GUARDED_BY(mutex);`
            self._blank(last, self._past(end, b"("))
            return False
        return True

    def _trailing(self, at: int, words: list[tuple[int, int]]) -> None:
        """Those after a function's parameters."""
        if len(words) == 1 and self._is_macro(words[0][0]):
            return
        found: list[tuple[int, int]] = []
        while len(found) < _LONGEST and (self._texts[at] in _QUALIFIERS or self._is_macro(at)):
            after = self._past(at + 1, b"(")
            found.append((at, at if self._texts[at] in _QUALIFIERS else after))
            at = after
        for first, after in found if self._texts[at] in (b";", b"{", b"=", b":") else ():
            self._blank(first, after)
