"""Text as the rules read it: escapes decoded, colour codes dropped and earlier markers made inert."""

import re
from bisect import bisect_right
from functools import cached_property

# Stands for a marker, so that no rule takes the "password" in "[REDACTED:password]" for a label.
REMOVED = "\ufffc"

_ESCAPED = re.compile(r"\\(?<!\\\\)\\*+(?:(?:u001[bB]|x1b|033)\[[0-9;]{0,20}[mK]|u[0-9a-fA-F]{4}|[nrt/])")
# A marker's name is a few short words, which leaves no room to smuggle a key inside one.
_ENCODED = re.compile(
    r"""\[REDACTED:[a-z0-9]{1,15}(?:-[a-z0-9]{1,15}){0,5}\]
      | \x1b\[[0-9;]{0,20}[mK]
      | """
    + _ESCAPED.pattern,
    re.VERBOSE,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "/": "/"}


def marker(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def _decode(match: re.Match[str]) -> str:
    if match[0].startswith("["):
        return REMOVED
    if "[" in match[0]:
        return ""
    code = match[0].lstrip("\\")
    return _ESCAPES.get(code) or chr(int(code[1:], 16))


class View:
    """Escaped quotes stay as they are: their backslashes tell which quote closes which string."""

    def __init__(self, source: str) -> None:
        self._source = source
        # Most text has neither of these, and a pattern with one first character is far quicker to find.
        self._pattern = _ENCODED if "\x1b" in source or "[REDACTED:" in source else _ESCAPED
        self.text = self._pattern.sub(_decode, source)

    def source_offset(self, offset: int) -> int:
        in_view, in_source = self._anchors
        anchor = bisect_right(in_view, offset) - 1
        return in_source[anchor] + offset - in_view[anchor]

    @cached_property
    def _anchors(self) -> tuple[list[int], list[int]]:
        """Where each decoded piece ends, in the view and in the source."""
        in_view, in_source = [0], [0]
        for match in self._pattern.finditer(self._source):
            in_view.append(in_view[-1] + match.start() - in_source[-1] + len(_decode(match)))
            in_source.append(match.end())
        return in_view, in_source
