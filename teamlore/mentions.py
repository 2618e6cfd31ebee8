"""Finds what looks like the name of a symbol or a file in a text, in any language, in one pass."""

import re

from teamlore.code_files import language_of

MAX_NAMES = 200
MAX_NAME_LENGTH = 300

# Names are ASCII, so that one ends where Chinese text runs straight on. Only quotes let in other letters.
_CANDIDATE = re.compile(
    r"""File\ "(?P<file>[^"\n]{1,300}+)",\ line\ \d++(?:,\ in\ (?P<function>\w++))?
      | `(?P<quoted>(?u:[\w$./:\#-]){1,300}+(?:\(\))?)!?`
      | (?<![\w$]) (?![A-Z]?[a-z]++[\ ,\n])  # most words end here
        (?P<bare>[\w$]++(?:(?:[./\\:\#@-]++|->)[\w$]++)*+) (?P<call>\((?!e?s\)))?
    """,
    re.VERBOSE | re.ASCII,
)
_PATH = re.compile(r"(?P<path>[^:#]+\.\w+)(?:(?:::?|#L?(?=\d)|#)(?P<rest>\d+|[\w$.:]+).*)?")
_QUALIFIED = re.compile(r"[^\W\d][\w$]*+(?:(?:\.|::|#|->)[^\W\d][\w$]*+)*+|\$[\w$.]++")
_COMPOUND = re.compile(r"[^\W_]_|_[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|\w\w(?:\.|::|#|->)\w|\.\w\w")
_DRIVE = re.compile(r"^[A-Za-z]:(?=/)")
_JOINER = re.compile(r"(?<!:):(?!:)|/|-(?!>)|@|\.\.+")


def code_names(text: str) -> list[str]:
    """In order, each once: `Cart.total`, `apply_discount`, `run()`, `shop/cart.py`, `cart.py:total`.

    An ordinary word counts only in backticks or with a call's bracket.
    """
    found: dict[str, None] = {}
    for match in _CANDIDATE.finditer(text):
        if match["file"]:
            names = _names_in(":".join(filter(None, match.group("file", "function"))), is_code=False)
        elif quoted := match["quoted"]:
            names = _names_in(quoted.removesuffix("()"), is_code=True, is_call=quoted.endswith("()"))
        else:
            names = _names_in(match["bare"], is_code=False, is_call=bool(match["call"]))
        found.update(dict.fromkeys(names))
        if len(found) >= MAX_NAMES:
            break
    return list(found)[:MAX_NAMES]


def is_compound(name: str) -> bool:
    """Whether it could not be an ordinary word."""
    return bool(_COMPOUND.search(name))


def _names_in(word: str, *, is_code: bool, is_call: bool = False) -> list[str]:
    if len(word) > MAX_NAME_LENGTH or (word.isalpha() and word.islower() and not (is_code or is_call)):
        return []
    if "://" in word and not word.startswith("file:"):
        return []
    word = _DRIVE.sub("", word.removeprefix("file://").replace("\\", "/"))
    file = _PATH.fullmatch(word)
    if file and language_of(file["path"]) and not is_call:
        return [":".join(filter(None, [file["path"].removeprefix("./"), file["rest"]]))]
    if "/" in word and file and not is_call and len(file["path"].rpartition(".")[2]) <= 4:
        return []  # some other kind of file
    parts = _JOINER.split(word.strip("."))
    names = [part for part in parts if is_compound(part) or (is_code and len(parts) == 1)]
    if is_call and not is_compound(parts[-1]):
        names = [*(name for name in names if name != parts[-1]), f"{parts[-1]}()"]
    return [name for name in names if _QUALIFIED.fullmatch(name.removesuffix("()"))]
