"""Removes secrets from text before it is stored. docs/redaction.md says what goes and what stays."""

from collections.abc import Sequence

from teamlore.redaction import addresses, credentials, labelled, literals, providers
from teamlore.redaction.rule import Found, Rule, Search, Vocabulary
from teamlore.redaction.source import FindPassages, Source, Span
from teamlore.redaction.view import View, marker

__all__ = ["Span", "redact"]

# Taking one secret out can expose a neighbour that was glued to it. Real text settles in two passes; the
# limit keeps text that was built to expose one more each time from costing quadratic time.
_MAX_PASSES = 8
_VOCABULARY = Vocabulary(
    [
        *providers.COMMON_RULES,
        *credentials.RULES,
        *labelled.RULES,
        *literals.RULES,
        *addresses.EMAIL_RULES,
        *addresses.INTERNAL_RULES,
    ]
)


def redact(
    text: str, *, emails: bool = False, internal_addresses: bool = False, passages: FindPassages | None = None
) -> tuple[str, int]:
    """Return the text with a marker in place of each secret, and how many were removed.

    With `passages` the text is a source file: the code outside them stays as it is, and no line moves.
    It is called only when something would otherwise be removed.
    Safe to call from any thread. The first call loads the provider rules, so keep it off the event loop.
    """
    rules = [
        *credentials.RULES,
        *labelled.RULES,
        *(literals.RULES if passages else ()),
        *(addresses.EMAIL_RULES if emails else ()),
        *(addresses.INTERNAL_RULES if internal_addresses else ()),
    ]
    removed = 0
    for _ in range(_MAX_PASSES):
        source = Source(text, passages) if passages else None
        secrets = _secrets_in(text, rules, source)
        if not secrets:
            break
        text = _replace(text, secrets, source)
        removed += len(secrets)
    return text, removed


def _secrets_in(text: str, rules: Sequence[Rule], source: Source | None) -> list[Found]:
    view = View(text)

    def is_text(offset: int) -> bool:
        return not source or source.is_in_passage(view.source_offset(offset))

    search = Search(view.text, _VOCABULARY, is_text)
    found = [
        *search.find(providers.COMMON_RULES),
        *(item for item in providers.find(view.text) if is_text(item.start)),
        *search.find(rules),
    ]
    secrets = _merge(
        [Found(view.source_offset(start), view.source_offset(end), kind) for start, end, kind in found]
    )
    return _merge(source.with_joined_strings(secrets)) if source else secrets


def _merge(found: list[Found]) -> list[Found]:
    """Join overlapping finds. The earliest names the result, and of those the first rule to report."""
    merged: list[Found] = []
    for item in sorted(found, key=lambda item: item.start):
        if merged and item.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, item.end))
        else:
            merged.append(item)
    return merged


def _replace(text: str, secrets: list[Found], source: Source | None) -> str:
    pieces = []
    position = 0
    for start, end, kind in secrets:
        pieces += [text[position:start], marker(kind), source.remains_of(start, end) if source else ""]
        position = end
    return "".join([*pieces, text[position:]])
