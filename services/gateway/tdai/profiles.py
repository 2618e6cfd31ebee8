"""L2 and L3: a scenario's path is its name and its summary its title, and the core is a persona."""

from teamlore.errors import not_allowed
from teamlore.services.gateway.tdai import store, times
from teamlore.services.gateway.tdai.envelope import Data
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.tencentdb import CORE
from teamlore.v1.asset_pb2 import KIND_PERSONA, KIND_SCENARIO, Asset, AssetFilter, Kind
from teamlore.v1.collection_pb2 import CreateAssetRequest
from teamlore.v1.collection_pb2_grpc import CollectionServiceStub

_ABSENT = {"content": None, "version": 0, "created_at": None, "updated_at": None}


class Listing(Ids, kw_only=True):
    path_prefix: str | None = None


class Path(Ids, kw_only=True):
    path: store.Text


class ScenarioWrite(Path, kw_only=True):
    content: store.Text
    summary: str | None = None


class CoreWrite(Ids, kw_only=True):
    content: store.Text


async def list_scenarios(caller: Caller, body: Listing) -> Data:
    found = await store.by_name(caller, _seen(caller, KIND_SCENARIO, name_prefix=body.path_prefix or ""))
    entries = [
        {
            "path": path,
            **({"summary": each.title} if each.title else {}),
            "version": each.version,
            **times.dates(each),
        }
        for path, each in sorted(found.items())
    ]
    return {"entries": entries, "total": len(entries)}


async def count_scenarios(caller: Caller, body: Listing) -> Data:
    return {"total": (await list_scenarios(caller, body))["total"]}


async def read_scenario(caller: Caller, body: Path) -> Data:
    return {
        "path": body.path,
        **_file(await store.named(caller, _seen(caller, KIND_SCENARIO, name=body.path))),
    }


async def write_scenario(caller: Caller, body: ScenarioWrite) -> Data:
    title = {} if body.summary is None else {"title": body.summary}
    return {"path": body.path, **await _write(caller, KIND_SCENARIO, body.path, text=body.content, **title)}


async def remove_scenario(caller: Caller, body: Path) -> Data:
    if (found := await store.named(caller, _seen(caller, KIND_SCENARIO, name=body.path))) is None:
        return {}
    if not await store.delete(caller, AssetFilter(kinds=[KIND_SCENARIO], ids=[found.id])):
        raise not_allowed("only the scenario's owner may remove it")
    return await store.finish_erasure(caller)


async def read_core(caller: Caller, body: Ids) -> Data:
    return {**_file(await _core(caller)), **_holders(body)}


async def write_core(caller: Caller, body: CoreWrite) -> Data:
    return {**await _write(caller, KIND_PERSONA, CORE, text=body.content), **_holders(body)}


async def count_core(caller: Caller, body: Ids) -> Data:
    return {"total": int(await _core(caller) is not None)}


def _seen(caller: Caller, kind: Kind.ValueType, name: str = "", name_prefix: str = "") -> AssetFilter:
    """Only a distilled one has a user's label, and it is for those who see that user's atoms."""
    return AssetFilter(kinds=[kind], name=name, name_prefix=name_prefix, labels_if_set=caller.labels)


async def _core(caller: Caller) -> Asset | None:
    return await store.named(caller, _seen(caller, KIND_PERSONA, name=CORE))


async def _write(caller: Caller, kind: Kind.ValueType, name: str, text: str, **title: str) -> Data:
    """It never overwrites a teammate's, or one that other agents see. It stands before those instead."""
    asset = await store.named(caller, _seen(caller, kind, name=name))
    if asset is not None and store.is_callers(caller, asset) and not _stays_beside(asset):
        asset = await store.edit(caller, asset, text=text, **title)
    else:
        request = CreateAssetRequest(
            kind=kind, name=name, text=text, title=title.get("title", ""), labels=caller.agent_labels
        )
        asset = await CollectionServiceStub(caller.channel).CreateAsset(request)
    return {
        "version": asset.version,
        "updated_at": times.written(asset.provenance.said_time),
        **store.review_of(asset),
    }


def _stays_beside(asset: Asset) -> bool:
    """A written core must outlast any atom, and what is written is for all the agent's users."""
    return "of" in asset.labels or "user" in asset.labels


def _file(asset: Asset | None) -> Data:
    return (
        _ABSENT if asset is None else {"content": asset.text, "version": asset.version, **times.dates(asset)}
    )


def _holders(body: Ids) -> Data:
    return {"team_id": body.team_id or "", "agent_id": body.agent_id or ""}
