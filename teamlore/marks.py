"""What a reader should know about an item before relying on it, in a few words."""

from collections.abc import Sequence

from teamlore.labels import change_words, label_value
from teamlore.messages import word_for
from teamlore.pages.showing import standing_marks
from teamlore.v1 import asset_pb2
from teamlore.v1.retrieval_pb2 import GROUND_BOUND, GROUND_CALLER, GROUND_FIX, GROUND_RED_LINE, Item
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_FIX, StatementType

_GROUNDS = {GROUND_RED_LINE: "red line", GROUND_BOUND: "bound", GROUND_FIX: "known fix"}
_DOUBTS = {
    asset_pb2.REVIEW_REASON_FEEDBACK: "awaits review (called wrong or outdated)",
    asset_pb2.REVIEW_REASON_CHECK_FAILED: "awaits review (a check failed)",
    asset_pb2.REVIEW_REASON_SOURCE_GONE: "awaits review (a source is gone)",
}
_MOST_NAMED = 3


def marks_of(item: Item) -> list[str]:
    marks = [_GROUNDS.get(item.ground), sort_of(item), _DOUBTS.get(item.review_reason)]
    if item.successor or item.replaced:
        marks.append(f"superseded by {item.successor}" if item.successor else "superseded")
    if item.amended_by:
        marks.append(f"possibly superseded by {item.amended_by}")
    if item.settled_in:
        marks.append(f"not the last word, see {item.settled_in}")
    if item.HasField("standing"):
        marks += standing_marks(item.standing)
    if item.replaces_version:
        marks.append(f"replaces version {item.replaces_version} given earlier")
    if item.replaces_id:
        marks.append(f"replaces {item.replaces_id} given earlier")
    if item.alternatives:
        marks.append("alternative by branch")
    if item.anchor:
        marks.append(f"about {'the caller ' * (item.ground == GROUND_CALLER)}{label_value(item.anchor)}")
    if item.code_changes:
        marks.append(code_changed(item.code_changes, item.anchor))
    if item.candidate:
        marks.append("your unreviewed candidate")
    if item.newer_version:
        marks.append(f"pinned at version {item.version} ({item.newer_version} is newer)")
    if others := item.conflicts_with:
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        marks.append(f"unresolved conflict with {' '.join(others[:_MOST_NAMED])}{more}")
    return [mark for mark in marks if mark]


def sort_of(item: Item) -> str:
    """What it is, such as `decision` or `failed path`."""
    if not item.type or (item.type == STATEMENT_TYPE_FIX and item.ground == GROUND_FIX):
        return item.role
    return word_for(StatementType, item.type).replace("_", " ")


def code_changed(changes: Sequence[asset_pb2.CodeChange], known: str = "") -> str:
    """It names the latest."""
    last = max(changes, key=lambda change: change.time.ToMicroseconds())
    return f"code changed since this was verified ({change_words(last, known)})"
