"""What still holds of a rule after an amendment has changed a part of it."""

import copy
import re
from collections.abc import Sequence

from teamlore import ids
from teamlore.claims.wording import Point, Wording
from teamlore.services.ingest.distilling.model import RULES
from teamlore.v1.asset_pb2 import BASIS_INFERRED, KIND_ATOM, TIER_WEAK, Asset
from teamlore.v1.statement_pb2 import Quote, Statement

_LONGEST_SUBJECT = 60
_DANGLING = re.compile(r"(?: (?:is|are|on|in|at|to|for|after|every|by|with)\b)* ?$|[是为在]$")


def remainder_of(
    rule: Asset, rule_id: str, wording: Wording, kept: Sequence[Point], amendment: Asset, amendment_id: str
) -> Asset:
    """It derives from both, so it goes if either is taken back."""
    parts = [rule.text[point.start : point.end] for point in kept]
    is_chinese = "。" in rule.text or "；" in rule.text
    text = "；".join(parts) + "。" if is_chinese else "; ".join(parts) + "."
    rest = Asset(
        kind=KIND_ATOM,
        tier=TIER_WEAK,
        title=rule.title or _subject(wording, kept[0]),
        text=text,
        scope=rule.scope,
        labels=rule.labels,
        provenance=copy.copy(rule.provenance),
        statement=Statement(
            type=rule.statement.type,
            quotes=[Quote(source=rule_id, text=part) for part in parts],
            paths=rule.statement.paths,
        ),
        source_key=ids.fingerprint("what is left", rule_id, amendment_id),
    )
    provenance = rest.provenance
    provenance.derived_from[:] = [rule_id, amendment_id]
    provenance.basis, provenance.distiller, provenance.author = BASIS_INFERRED, RULES, ""
    provenance.utc_offset_minutes = amendment.provenance.utc_offset_minutes
    provenance.ClearField("said_time")
    return rest


def _subject(rule: Wording, first_kept: Point) -> str:
    """A rule names its subject first. If that point is gone, the words before its value are enough."""
    opening = rule.points[0]
    starts = [token.start for _, token in opening.values.values()]
    if opening is first_kept:
        return ""
    words = (
        opening.phrasing.statement[: min(starts)]
        if starts
        else " ".join(opening.phrasing.statement.split()[:2])
    )
    return _DANGLING.sub("", words[:_LONGEST_SUBJECT]).strip()
