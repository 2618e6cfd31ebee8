"""Removes secrets from text before it is stored. docs/redaction.md says what goes and what stays."""

import re
from collections.abc import Sequence

from teamlore.redaction import addresses, credentials, labelled, providers
from teamlore.redaction.rule import Found, Rule, Search, Vocabulary
from teamlore.redaction.view import View, marker

__all__ = ["redact"]

# Taking one secret out can expose a neighbour that was glued to it. Real text settles in two passes; the
# limit keeps text that was built to expose one more each time from costing quadratic time.
_MAX_PASSES = 8
_VOCABULARY = Vocabulary(
    [
        *providers.COMMON_RULES,
        *credentials.RULES,
        *labelled.RULES,
        *addresses.EMAIL_RULES,
        *addresses.INTERNAL_RULES,
    ]
)
# A line break with what closes the string before it and opens the next, or continues a comment.
_LAYOUT = re.compile(r"""(?:["'`][ \t+,]{0,8})?\\?\r?\n[ \t]*(?:(?:\+ ?)?b?["'`]|#|//(?= )|\*)?""")


def redact(
    text: str, *, emails: bool = False, internal_addresses: bool = False, keep_lines: bool = False
) -> tuple[str, int]:
    """Return the text with a marker in place of each secret, and how many were removed.

    With `keep_lines`, a secret of several lines leaves its line breaks, and the quotes around them, behind.
    Safe to call from any thread. The first call loads the provider rules, so keep it off the event loop.
    """
    rules = [
        *credentials.RULES,
        *labelled.RULES,
        *(addresses.EMAIL_RULES if emails else ()),
        *(addresses.INTERNAL_RULES if internal_addresses else ()),
    ]
    removed = 0
    for _ in range(_MAX_PASSES):
        secrets = _secrets_in(text, rules)
        if not secrets:
            break
        text = _replace(text, secrets, keep_lines)
        removed += len(secrets)
    return text, removed


def _secrets_in(text: str, rules: Sequence[Rule]) -> list[Found]:
    view = View(text)
    search = Search(view.text, _VOCABULARY)
    found = [*search.find(providers.COMMON_RULES), *providers.find(view.text), *search.find(rules)]
    return [
        Found(view.source_offset(start), view.source_offset(end), kind) for start, end, kind in _merge(found)
    ]


def _merge(found: list[Found]) -> list[Found]:
    """Join overlapping finds. The earliest names the result, and of those the first rule to report."""
    merged: list[Found] = []
    for item in sorted(found, key=lambda item: item.start):
        if merged and item.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, item.end))
        else:
            merged.append(item)
    return merged


def _replace(text: str, secrets: list[Found], keep_lines: bool) -> str:
    pieces = []
    position = 0
    for start, end, kind in secrets:
        pieces += [text[position:start], marker(kind)]
        if keep_lines:
            pieces += _LAYOUT.findall(text, start, end)
        position = end
    return "".join([*pieces, text[position:]])
