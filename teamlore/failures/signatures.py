"""Reduces an error to the words that stay the same wherever and whenever it happens.

Stored text is read the same way, so a quotation of an error has the words of the error.
"""

import re
from typing import NamedTuple

from teamlore.failures.vocabulary import is_generic

ANSI = re.compile(
    r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033)\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,999}\x07?"
)

_HAN = "\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W{_HAN}]"
_PIECE = re.compile(rf"[{_HAN}]|(?:[~@]|\.{{0,2}}[/\\])?(?:{_LETTER}|[-./\\@$+]|::|:(?=[/\\\d])|'(?=t\b))++")
_VOLATILE = re.compile(
    r"""(?x)
      \b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\ (?:\d\d?\ )?[A-Z][a-z]{2}\ +\d+
    | \b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\ +\d\d?\b | \b(?:UTC|GMT)\b
    | (?:\b(?:at|on)\ )?\b(?:line|column|col|char|position|offset|pid)[ =]\d+
    | (?<=current\ branch\ )\S{1,200}(?=\ has) | (?<=\ for\ user\ )["'][^"'\s]{1,80}["']
    | <(?:path|file|dir|id|n|host|port|url|\.\.\.)> | \[REDACTED[^\]\n]{0,40}\]
    """
)
_ADDRESS = re.compile(r"(?:\w+://)?(?:\d+\.\d+\.\d+\.\d+|localhost|::\d?)?(?::(\d+))?(?:/.*)?")
_PLACE = re.compile(r"\.[A-Za-z]\w{0,5}:\d+(?::\d+)?$")
_PACKAGE = re.compile(r"@[\w.-]+/|[\w-]+\.(?:com|org|io|net|dev|in)/")
_AMOUNT = re.compile(r"v?\d[\d.:tz+-]*(?:[nµum]?s|[mh][\d.ms]*|[kmgt]i?b?|b|st|nd|rd|th)?", re.IGNORECASE)
_RANDOM = re.compile(
    r"""(?x)
      0x[0-9a-f]+ | [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
    | -[0-9a-z]{8,10}-[b-df-hj-np-tv-z2-9]{5}$ | -[b-df-hj-np-tv-xz24-9]{5}$  # of a pod
    | (?<![a-z0-9])(?=[a-f]{0,63}\d)[0-9a-f]{7,64}(?![a-z0-9]) | ^\.?te?mp[\w.-]{5,}
    | (?<![a-z0-9])(?=(?:[a-z]{0,20}\d+[a-z]){2})[a-z0-9]{8,} | [-_]\d{4,}
    """
)
_CODE = re.compile(r"[A-Z]{1,8}-?\d{3,5}|E(?!RROR|XCEPTION)[A-Z]{4,14}|ERR_[A-Z_]+|\d\d[A-Z]\d\d")
_NUMBERED = frozenset({"errno", "error", "code", "status", "http", "sqlstate", "winerror", "port", "码"})
_EXITS = frozenset({"exit", "exited", "return"})
_SPELT_AS_NAME = re.compile(r"[\d_./@:$]|[a-z][A-Z]")
_OPENING, _CLOSING = "'\"`‘“「«", "'\"`’”」»"
_SPELLINGS = {"can't": "cannot", "couldn't": "could not", "doesn't": "does not", "isn't": "is not"}
_HIGHEST_SERVICE_PORT = 30_000  # those above are handed out by chance
_LONGEST_WORD = 200


class Word(NamedTuple):
    text: str
    before: str  # what parts it from the word before: spaces, punctuation, and whatever was dropped
    is_name: bool = False  # whether it says which module, symbol, file or code the error is about
    is_code: bool = False  # such as TS2304 or ECONNREFUSED


def signature(line: str) -> str:
    """The same for two lines that report the same error. Empty if the line could be about anything."""
    found = words(line)
    return "" if all(is_generic(word.text) for word in found) else " ".join(word.text for word in found)


def words(text: str) -> list[Word]:
    """Without folders, line numbers, addresses, ids, times and amounts."""
    text = _VOLATILE.sub(" ", ANSI.sub("", text))
    found: list[Word] = []
    last_end = 0
    for piece in _PIECE.finditer(text):
        spelling = piece[0].rstrip(".-/\\:")
        start, end = piece.start(), piece.start() + len(spelling)
        stable = spelling.lower() if spelling.isalpha() else _stable_part(spelling[-_LONGEST_WORD:], found)
        if not stable:
            continue
        is_code = _CODE.fullmatch(spelling) is not None
        is_quoted = start > 0 and text[start - 1] in _OPENING and text[end : end + 1] in tuple(_CLOSING)
        is_name = is_code or is_quoted or _SPELT_AS_NAME.search(spelling) is not None
        first, *rest = _SPELLINGS.get(stable, stable).split()
        found.append(Word(first, text[last_end:start], is_name, is_code))
        found += [Word(word, " ") for word in rest]
        last_end = end
    return found


def _stable_part(spelling: str, earlier: list[Word]) -> str:
    word = spelling.lower().lstrip("-")
    if word.isdecimal():
        return word if _is_number_of_error(word, [word.text for word in earlier[-3:]]) else ""
    if ":" in word and (address := _ADDRESS.fullmatch(word)):
        port = address[1] or ""
        return port if 0 < len(port) <= 5 and int(port) < _HIGHEST_SERVICE_PORT else ""
    if _AMOUNT.fullmatch(word) or _PLACE.search(word) or word.startswith(("http://", "https://")):
        return ""
    if not _PACKAGE.match(word):
        word = word.replace("\\", "/").rpartition("/")[2]
    if _CODE.fullmatch(spelling):
        return word
    if word.endswith(("error", "exception")):
        return word.rpartition(".")[2]  # people quote a class without its package
    return _RANDOM.sub("", word).strip(".-_:+$")


def _is_number_of_error(number: str, earlier: list[str]) -> bool:
    if _EXITS.intersection(earlier):
        return len(number) == 3  # 137 says that it was killed, while 1 and 2 say nothing
    return bool(earlier) and earlier[-1] in _NUMBERED and len(number) <= 5
