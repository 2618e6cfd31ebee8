"""L1: the atoms that the caller may read. An atom's `background` is its title, and its `type` a label."""

from teamlore.errors import invalid, not_found
from teamlore.services.gateway.tdai import store, times
from teamlore.services.gateway.tdai.envelope import Data
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.v1.asset_pb2 import KIND_ATOM, Asset, AssetFilter

DEFAULT_TYPE = "work_fact"


class Selection(store.Period, kw_only=True):
    type: str | None = None
    limit: store.Limit | None = None
    offset: store.Offset | None = None


class Search(Selection, kw_only=True):
    query: store.Query


class Update(Ids, kw_only=True):
    id: store.Text
    content: store.Text
    background: str | None = None


class Delete(Ids, kw_only=True):
    ids: store.ManyIds


async def query(caller: Caller, body: Selection) -> Data:
    atoms, total = await store.query(
        caller, _selected(caller, body), body.limit or store.DEFAULT_PAGE, body.offset
    )
    return {"items": list(map(_item, atoms)), "total": total}


async def count(caller: Caller, body: Selection) -> Data:
    return {"total": await store.count(caller, _selected(caller, body))}


async def search(caller: Caller, body: Search) -> Data:
    hits, remarks = await store.search(
        caller, _selected(caller, body), body.query, body.limit or store.DEFAULT_HITS
    )
    return {"items": [_item(hit.asset) | {"score": hit.score} for hit in hits], **remarks}


async def update(caller: Caller, body: Update) -> Data:
    wanted = _atoms_of(caller)
    wanted.ids.append(body.id)
    found, _ = await store.query(caller, wanted, 1)
    if not found:
        raise not_found("there is no such atom")
    title = {} if body.background is None else {"title": body.background}
    atom = await store.edit(caller, found[0], text=body.content, **title)
    updated = times.written(atom.provenance.said_time)
    return {"id": atom.id, "version": f"v{atom.version}", "updated_at": updated, **store.review_of(atom)}


async def delete(caller: Caller, body: Delete) -> Data:
    if not body.ids:
        raise invalid("ids must not be empty")
    deleted = await store.delete_by_id(caller, _atoms_of(caller), body.ids)
    return {"deleted_count": deleted, **(await store.finish_erasure(caller) if deleted else {})}


def _atoms_of(caller: Caller) -> AssetFilter:
    return AssetFilter(kinds=[KIND_ATOM], labels_if_set={**caller.labels, **caller.task_label})


def _selected(caller: Caller, body: Selection) -> AssetFilter:
    wanted = _atoms_of(caller)
    if body.type:
        (wanted.labels_if_set if body.type == DEFAULT_TYPE else wanted.labels)["type"] = body.type
    return store.within(body, wanted)


def _item(atom: Asset) -> Data:
    return {
        "id": atom.id,
        "type": atom.labels.get("type", DEFAULT_TYPE),
        "content": atom.text,
        **({"background": atom.title} if atom.title else {}),
        "version": atom.version,
        **store.ids_of(atom),
        **times.dates(atom),
    }
