"""Makes an asset safe to store: no secrets, bounded size, one spelling of its scope."""

from teamlore.errors import TeamloreError, invalid
from teamlore.messages import rewrite_strings, validate
from teamlore.pages.reading import read_page
from teamlore.redaction import redact
from teamlore.scopes import normalize_scope
from teamlore.services.ingest.asset_parts import clean_parts
from teamlore.shorten import shorten
from teamlore.v1.asset_pb2 import (
    BASIS_OBSERVED,
    KIND_ATOM,
    KIND_TURN,
    KIND_WIKI,
    TIER_BACKGROUND,
    Asset,
    Scope,
)
from teamlore.v1.auth_pb2 import Team
from teamlore.v1.page_pb2 import Page

TEXT_LIMIT = 200_000
TOOL_TEXT_LIMIT = 4_000
LABEL_LIMIT = 1_000
ASSET_BYTES = 2_500_000
# Long text is first cut to this many times its limit, which bounds the work of redaction. The last
# cut comes after it, so that no secret is halved before it can be recognised.
ROUGH_CUT = 8
MINUTES_A_DAY = 24 * 60


class Cleaner:
    """Cleans assets in place by a team's settings, and counts what it did."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.redactions = 0
        self.shortened = 0

    def clean(self, asset: Asset) -> None:
        validate(asset)
        if asset.kind == KIND_ATOM and len(asset.text) > TEXT_LIMIT:
            raise TeamloreError(
                "TOO_LARGE", f"text is over {TEXT_LIMIT:,} characters; import it as a document"
            )
        if abs(asset.provenance.utc_offset_minutes) >= MINUTES_A_DAY:
            raise invalid("utc_offset_minutes must be less than a day")
        normalize_scope(asset.scope)
        # A scope keeps its addresses, or a repository on an internal host could never be matched.
        scope = Scope()
        scope.CopyFrom(asset.scope)
        rewrite_strings(scope, lambda text: redact(text)[0])
        asset.ClearField("scope")

        if asset.HasField("page"):  # it is read again from the clean text
            asset.page.CopyFrom(Page(section_of=asset.page.section_of[:LABEL_LIMIT]))
        clean_parts(asset, self._redact)
        _cut(asset, ROUGH_CUT)
        rewrite_strings(asset, self._redact)
        self.shortened += _cut(asset, 1)

        if asset.kind == KIND_WIKI:
            asset.page.CopyFrom(read_page(asset))
        else:
            asset.ClearField("page")
        asset.scope.CopyFrom(scope)
        asset.provenance.basis = asset.provenance.basis or BASIS_OBSERVED
        if asset.kind == KIND_TURN:
            asset.tier = asset.tier or TIER_BACKGROUND
        if asset.ByteSize() > ASSET_BYTES:
            raise TeamloreError("TOO_LARGE", f"one asset may take at most {ASSET_BYTES:,} bytes")

    def _redact(self, text: str) -> str:
        text, count = redact(
            text, emails=self.team.redact_emails, internal_addresses=self.team.redact_internal_addresses
        )
        self.redactions += count
        return text


def _cut(asset: Asset, times_limit: int) -> int:
    """Returns how many texts were cut."""
    limits: list[tuple[object, str, int]] = [
        (asset, "title", LABEL_LIMIT),
        (asset.turn, "speaker", LABEL_LIMIT),
    ]
    if asset.kind == KIND_TURN:
        limits.append((asset, "text", TEXT_LIMIT))
    for call in asset.turn.tool_calls:
        limits += [
            (call, "name", LABEL_LIMIT),
            (call, "arguments", TOOL_TEXT_LIMIT),
            (call, "result", TOOL_TEXT_LIMIT),
        ]
    count = 0
    for message, field, limit in limits:
        if len(text := getattr(message, field)) > limit * times_limit:
            setattr(message, field, shorten(text, limit * times_limit))
            count += 1
    return count
