"""Keeps stored text from opening or closing a pack's fence."""

import re

# The fence's name after anything like `<`, with any padding, and any foreign letter for any of its letters.
_ANGLES = "<＜﹤‹˂ᐸᑉ≺⋖❮❬❰⟨⧼〈〈く𝈶"
_BOXED_LETTERS = r"\u2100-\u214f\u249c-\u24ff\U0001f100-\U0001f1ff"
_FOREIGN_LETTERS = r"\xaa-\u2dff\ua4d0-\uabff\uff10-\uff5a\U00010000-\U0001ffff"
_PADDING = rf"(?:[^\w{_ANGLES}{_BOXED_LETTERS}]|[_ーノ丿一])*+"
_SPELLINGS = ("t7", "e3", "a4", "m", "l1i", "o0", "r", "e3", "m", "e3", "m", "o0", "r", "y")
_FENCE_TAG = re.compile(
    f"[{_ANGLES}](?="
    + "".join(f"{_PADDING}[{letters}{letters.upper()}{_FOREIGN_LETTERS}]" for letters in _SPELLINGS)
    + ")"
)


def disarm(text: str) -> str:
    return _FENCE_TAG.sub("&lt;", text)
