"""Makes a page of conclusions from conversations.

A section is a page of its own that is shown with another. So it has its own readers, goes with its own
sources, and outlasts an import of the other's file.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta, timezone

from sqlalchemy import Connection, select

from teamlore import ids
from teamlore.db.assets import IN_USE, IS_NEWEST, READABLE, VERSIONS, readable_by, to_asset
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import assets
from teamlore.errors import TeamloreError, invalid, not_allowed, not_found
from teamlore.labels import scope_facts
from teamlore.messages import MAX_LIST_LENGTH, word_for
from teamlore.pages.opening import clipped
from teamlore.services.catalog import storing
from teamlore.services.catalog.audience import Readers
from teamlore.services.catalog.drafts import prepare
from teamlore.services.catalog.reading import readable_row
from teamlore.services.catalog.wiki.reading import find_page
from teamlore.v1 import asset_pb2
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_SCENARIO, KIND_TURN, Asset, Evidence, Scope
from teamlore.v1.auth_pb2 import Principal, Team
from teamlore.v1.catalog_pb2 import OUTCOME_PURGED, StoreAssetsRequest
from teamlore.v1.wiki_pb2 import PromoteToPageRequest

MOST_SOURCES = 200
_LONGEST_TITLE = 80


def drafted(connection: Connection, owner: Principal, request: PromoteToPageRequest) -> Asset:
    """It still has to be cleaned."""
    if not 0 < len(request.ids) <= MOST_SOURCES:
        raise invalid(f"name 1 to {MOST_SOURCES} atoms, scenarios or turns")
    found = _read(connection, owner, request.ids)
    named = [_promotable(found.get(each.strip()), each.strip()) for each in request.ids]
    members = [each for one in named if _is_distilled_scenario(one) for each in one.provenance.derived_from]
    found = _read(connection, owner, members, in_use=True)
    sources = {each.id: each for one in named for each in _standing_for(one, found)}
    if not sources:
        raise TeamloreError("WRONG_STATE", "none of the scenario's atoms still holds")
    page = Asset(kind=asset_pb2.KIND_WIKI, scope=_common_scope(list(sources.values())))
    page.title = " ".join(request.title.split()) or named[0].title
    page.title = page.title or clipped(" ".join(named[0].text.split()), _LONGEST_TITLE).rstrip(".。")
    page.text = "\n\n".join(_paragraph(each, page.scope) for each in sources.values())
    page.source_key = ids.fingerprint("promote", request.request_id or ids.new_id("request"))
    page.provenance.derived_from.extend(sources)
    page.provenance.evidence.extend(_evidence(connection, owner, sources.values()))
    if request.into:
        host = find_page(connection, owner, request.into)
        if host.owner_id != owner.id:
            raise not_allowed("only a page's owner may add a section to it; promote to a page of your own")
        if host.state not in (asset_pb2.STATE_ACTIVE, asset_pb2.STATE_CANDIDATE) or host.locked:
            raise TeamloreError("WRONG_STATE", "the page is locked or no longer in use")
        page.page.section_of = to_asset(host).page.section_of or host.id
    return page


def promote(connection: Connection, request: StoreAssetsRequest, team: Team, readers: Readers) -> Asset:
    page_id = prepare(request.drafts[0], request.principal, team.id).id
    if not connection.scalar(select(assets.c.number).where(assets.c.id == page_id)):
        (stored,) = storing.store_assets(connection, request, team, readers).results
        if stored.outcome == OUTCOME_PURGED:
            raise TeamloreError(
                "WRONG_STATE", "the page of this request_id was purged, and is not stored again"
            )
    return to_asset(readable_row(connection, request.principal, page_id))


def _read(
    connection: Connection, reader: Principal, asset_ids: Collection[str], *, in_use: bool = False
) -> dict[str, Asset]:
    query = VERSIONS.where(one_of(assets.c.id, map(str.strip, asset_ids)), IS_NEWEST, READABLE)
    rows = connection.execute(query.where(IN_USE) if in_use else query, readable_by(reader))
    return {row.id: to_asset(row) for row in rows}


def _promotable(asset: Asset | None, asset_id: str) -> Asset:
    if asset is None:
        raise not_found("there is no such asset among those to promote")
    if asset.kind not in (KIND_ATOM, KIND_SCENARIO, KIND_TURN) or not asset.text.strip():
        raise invalid(f"{asset_id} is not an atom, a scenario or a turn with words")
    if asset.state not in (asset_pb2.STATE_ACTIVE, asset_pb2.STATE_CANDIDATE):
        raise TeamloreError("WRONG_STATE", f"{asset_id} is {word_for(asset_pb2.State, asset.state)}")
    return asset


def _is_distilled_scenario(asset: Asset) -> bool:
    return asset.kind == KIND_SCENARIO and bool(asset.provenance.distiller)


def _standing_for(asset: Asset, atoms: dict[str, Asset]) -> list[Asset]:
    """A scenario is rewritten as its atoms change, so the page rests on those."""
    if not _is_distilled_scenario(asset):
        return [asset]
    return [atoms[each] for each in asset.provenance.derived_from if each in atoms]


def _common_scope(sources: Sequence[Asset]) -> Scope:
    scope = Scope()
    scope.CopyFrom(sources[0].scope)
    for field, value in sources[0].scope.ListFields():
        if any(getattr(each.scope, field.name) != value for each in sources):
            scope.ClearField(field.name)  # type: ignore[arg-type]
    return scope


def _paragraph(source: Asset, scope: Scope) -> str:
    """Its words, who said them and when, and where they apply if that is narrower than the page."""
    provenance, turn = source.provenance, source.turn
    day = provenance.said_time.ToDatetime(timezone(timedelta(minutes=provenance.utc_offset_minutes)))
    is_a_models = turn.role in (asset_pb2.TURN_ROLE_ASSISTANT, asset_pb2.TURN_ROLE_SUBAGENT)
    facts = ["the assistant" if is_a_models else turn.speaker or source.owner, f"{day:%Y-%m-%d}"]
    facts += [] if source.scope == scope else scope_facts(source.scope)
    text = source.text.strip()
    return text + ("\n\n" if "\n" in text else " ") + f"({', '.join(facts)})"


def _evidence(connection: Connection, owner: Principal, sources: Collection[Asset]) -> list[Evidence]:
    cited = [
        each
        for source in sources
        for each in ([Evidence(turn=source.id)] if source.kind == KIND_TURN else source.provenance.evidence)
    ]
    # A shared atom does not open its turns.
    readable = {"", *_read(connection, owner, [each.turn or each.page for each in cited])}
    distinct = {each.SerializeToString(): each for each in cited if (each.turn or each.page) in readable}
    return list(distinct.values())[:MAX_LIST_LENGTH]
