"""Reduces an error to the words that stay the same wherever and whenever it happens.

Stored text is read the same way, so a quotation of an error has the words of the error.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

from teamlore.failures.vocabulary import NAMING, is_generic, is_label

ANSI = re.compile(
    r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033)\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,999}(?:\x07|\x1b\\)"
)

# A name, number or path, or else one character of a script that has no spaces.
_PIECE = re.compile(r"(?a:[-\w./\\@$+~\xc0-\u052f]|::|:(?=[/\\\d])|['’](?=t\b))++|\w")
_VOLATILE = re.compile(
    r"""(?x)
      \b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\ (?:\d\d?\ )?[A-Z][a-z]{2}\ +\d+
      | (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\ +\d\d?\b | (?:UTC|GMT)\b
      | (?:(?:at|on)\ )?(?:line|column|col|char|character|position|offset|pid)[ =]\d+
      | (?<=current\ branch\ )\S{1,200}(?=\ has) )
    | (?:Exception\ in\ )?thread\ ["'][^"'\n]{1,80}["']
    | (?<![^\s`'"])[^\s(`'"]{1,300}\.\w{1,6}(?:\(\d+(?:,\d+)?\)|:\[\d+,\d+\]|:\(\.[\w.+]+\))
    | (?<!\w)<[\w.-]{1,20}> | (?<![\w/.])(?:/bin/)?(?:ba|z|da)?sh(?=:)
    | \[REDACTED[^\]\n]{0,40}\] | 第\ ?\d+\ ?行 | (?<=\d\ )[KMGT]i?B\b | (?<=\d):in\ [`'][^'\n]{1,80}'(?=:)
    """
)
_ADDRESS = re.compile(
    r"(?:\w+://)?(?:\d+\.\d+\.\d+\.\d+|localhost|::\d?|[\w.-]+\.(?:com|net|org|io|internal|local)(?=:))?"
    r"(?::(\d+))?(?:/.*)?"
)
_PLACE = re.compile(r"\.[A-Za-z]\w{0,5}:\d+(?::\d+)?$|^https?://|\.py::")
_PACKAGE = re.compile(r"@[\w.-]+/|[\w-]+\.(?:com|org|io|net|dev|in)/|\w+/\d$")
_AMOUNT = re.compile(r"v?\d[\d.:/tz+-]*(?:[nµum]?s|[mh][\d.ms]*|[kmgt]i?b?|b|st|nd|rd|th)?", re.IGNORECASE)
_RANDOM = re.compile(
    r"""(?x)
      0x[0-9a-fA-F]+ | (?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})
    | -[b-df-hj-np-tv-z2-9]{8,10}-[b-df-hj-np-tv-z2-9]{5}$ | -[b-df-hj-np-tv-xz24-9]{5}$  # of a pod
    | (?<![^\W_])(?=[a-f]{0,63}\d)[0-9a-f]{7,64}(?![^\W_]) | ^\.?tmp[\w.-]{5,}
    | (?<![^\W_])(?=(?:[A-Za-z]{0,20}\d+[A-Za-z]){2})[A-Za-z0-9]{8,} | _\d{4,} | -\d+\b(?!\.)
    """
)
_CODE = re.compile(
    r"[A-Z]{1,8}-?\d{3,5}|E(?!RROR|XCEPTION)[A-Z]{4,14}|\d\d[A-Z]\d\d"
    r"|ERR_[A-Z_]+|[A-Z][A-Z_]+_(?:FAILED|ERROR|DENIED|EXCEEDED|NOT_FOUND)"
)
_NAME_LAST = re.compile(r"(?<!\w: )(command not found): ([\w.-]+)")  # as zsh alone puts it
_NUMBERED = frozenset({"errno", "error", "code", "status", "http", "sqlstate", "winerror", "port", "码"})
_EXITS = frozenset({"exit", "exited", "return"})
_SPELT_AS_NAME = re.compile(r"[\d_./@:$]|[a-z][A-Z]|^-")
_VERSION = re.compile(r" (?:v?\d+\.|\([~<>=])")  # as it follows the name of a package
_OPENING, _CLOSING = frozenset("'\"`‘“「«"), frozenset("'\"`’”」»")
_SPELLINGS = {"can't": "cannot", "couldn't": "could not", "doesn't": "does not", "isn't": "is not"}
# In such an error it matters which file it was. In any other, a path only says where it happened.
_ABOUT_A_FILE = re.compile(
    r"no such file|not found|(?:not|n't) (?:find|exist|resolve|open|access|stat|load)|denied"
    r"|不存在|找不到|没有",
    re.IGNORECASE,
)
_PORT_IS_CHANCE = re.compile(r"in use|already allocated|占用", re.IGNORECASE)
_HIGHEST_SERVICE_PORT = 30_000  # those above are handed out by chance
_LONGEST_WORD = 200


class Sort(Enum):
    PLAIN = auto()
    NAME = auto()  # which module, symbol or table the error is about
    CODE = auto()  # such as TS2304, ECONNREFUSED or the number of an errno
    FILE = auto()  # the last name of a path
    PORT = auto()


class Word(NamedTuple):
    text: str  # in lower case
    spelling: str
    before: str  # what parts it from the word before: spaces, punctuation, and whatever was dropped
    sort: Sort
    start: int

    @property
    def is_quoted(self) -> bool:
        return self.before[-1:] in _OPENING

    @property
    def is_unspaced(self) -> bool:
        return self.text > "\u052f"


def signature(line: str) -> str:
    """The same for two lines that report the same error. Empty if the line could be about anything."""
    found = [word.text for word in error_words(line)]
    return "" if all(map(is_generic, found)) else " ".join(found)


def error_words(line: str) -> list[Word]:
    """With a file or port only if the error is about it."""
    found = words(line)
    unwanted = {Sort.PORT} if _PORT_IS_CHANCE.search(line) else set()
    files = [word for word in found if word.sort == Sort.FILE]
    says_little = all(word.sort == Sort.FILE or is_label(word.text) for word in found)
    is_named = any(word.sort == Sort.NAME for word in found)
    if files and not is_named and (says_little or _ABOUT_A_FILE.search(line)):
        subject = files[1] if len(files) > 1 and files[0] is found[0] else files[0]  # not the program
        found = [word for word in found if word.sort != Sort.FILE or word is subject]
    else:
        unwanted.add(Sort.FILE)
    return without(found, unwanted)


def without(found: list[Word], sorts: set[Sort]) -> list[Word]:
    kept, gap = [], ""
    for word in found:
        if word.sort in sorts:
            gap += f"{word.before}…"
        else:
            kept.append(word._replace(before=gap + word.before) if gap else word)
            gap = ""
    return kept


def words(text: str) -> list[Word]:
    """Without folders, line numbers, addresses, ids, times and amounts."""
    text = _VOLATILE.sub(lambda dropped: "…" * len(dropped[0]), ANSI.sub("", text))
    text = _NAME_LAST.sub(r"\2: \1", text)
    found: list[Word] = []
    last_end = 0
    for piece in _PIECE.finditer(text):
        whole = piece[0].rstrip(".-/\\:")
        start, end = piece.start(), piece.start() + len(whole)
        spelling, sort = _stable_part(whole[-_LONGEST_WORD:], found)
        if not spelling:
            continue
        lowered, before = spelling.lower().replace("’", "'"), text[last_end:start]
        if sort == Sort.PLAIN and _is_named(whole, before, text[end : end + 12], found):
            sort = Sort.NAME
        for word in _SPELLINGS.get(lowered, lowered).split():
            found.append(Word(word, spelling if word == lowered else word, before, sort, start))
            before = " "
        last_end = end
    return found


def _is_named(spelling: str, before: str, after: str, earlier: list[Word]) -> bool:
    word = spelling.lower()
    if is_label(word) or not spelling.isascii():
        return False
    is_alone = after[:1] in _CLOSING or _VERSION.match(after)
    if (before[-1:] in _OPENING and is_alone) or _SPELT_AS_NAME.search(spelling):
        return True
    if is_generic(word):
        return False
    if spelling.isupper() and len(word) > 3:
        return True
    ends_clause = not after[:1].isspace() or after[:1] == "\n" or not after[1:2].isalpha()
    if (before[-1:], after[:1]) == ("(", ")") or after.startswith(
        (": command no", ": not found", "：未找到", ": 未找到")
    ):
        return True
    return (
        ends_clause
        and bool(earlier)
        and (earlier[-1].text in NAMING or before.rstrip().endswith((":", "：", " --")))
    )


def _stable_part(spelling: str, earlier: list[Word]) -> tuple[str, Sort]:
    if _CODE.fullmatch(spelling):
        return spelling, Sort.CODE
    if spelling.isalpha():
        return "" if spelling == "localhost" else spelling, Sort.PLAIN
    word = spelling.lstrip("-")
    if word.isdecimal():
        before = [each.text for each in earlier[-3:]]
        return word * _is_number_of_error(word, before), Sort.PORT if before[-1:] == ["port"] else Sort.CODE
    if ":" in word and (address := _ADDRESS.fullmatch(word)):
        port = address[1] or ""
        return port * (0 < len(port) <= 5 and int(port) < _HIGHEST_SERVICE_PORT), Sort.PORT
    if _AMOUNT.fullmatch(word) or _PLACE.search(word):
        return "", Sort.PLAIN
    if word.endswith(("Error", "Exception")):
        return re.split(r"[./:]", word)[-1], Sort.PLAIN  # people quote a class without its package
    last_name = word if _PACKAGE.match(word) else word.replace("\\", "/").rpartition("/")[2]
    return _RANDOM.sub("", last_name).strip(".-_:+$~"), Sort.PLAIN if last_name == word else Sort.FILE


def _is_number_of_error(number: str, earlier: list[str]) -> bool:
    if _EXITS.intersection(earlier):
        return len(number) == 3 and number != "128"  # 137 says that it was killed, while 1 says nothing
    last = earlier[-1] if earlier else ""
    is_status = len(number) == 3 and number[0] in "45" and (is_label(last) or last in ("got", "returned"))
    return is_status or (last in _NUMBERED and len(number) <= 5)
