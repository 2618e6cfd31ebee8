"""How the client and the tools ask for Skills, and pick one by its name."""

from collections.abc import Sequence
from contextlib import suppress

from teamlore.errors import invalid, not_found
from teamlore.labels import label_value
from teamlore.names import fold
from teamlore.skills import SKILL_FILE
from teamlore.v1.asset_pb2 import KIND_SKILL, Asset, AssetFilter, Resource
from teamlore.v1.collection_pb2 import QueryAssetsRequest

_PAGE_SIZE, _CHOICES_SHOWN = 1000, 5


def skills_request(name: str = "", offset: int = 0) -> QueryAssetsRequest:
    """For those in use, which include the caller's own candidates."""
    wanted = AssetFilter(kinds=[KIND_SKILL], name=name.strip())
    return QueryAssetsRequest(filter=wanted, limit=_PAGE_SIZE, offset=offset)


def only_id(namesakes: Sequence[Asset]) -> str:
    if not namesakes:
        raise not_found("there is no Skill of that name")
    if len(namesakes) > 1:
        choices = (
            f"{each.id} (from {label_value(each.owner)}, for {label_value(each.scope.repository or 'all')})"
            for each in namesakes[:_CHOICES_SHOWN]
        )
        raise invalid(f"{len(namesakes)} Skills have that name; give one id: {', '.join(choices)}")
    return namesakes[0].id


def file_of(skill: Asset, path: str) -> tuple[Resource, str]:
    """And its text."""
    files = [Resource(path=SKILL_FILE, data=skill.text.encode()), *skill.resources]
    wanted = fold(path.strip().replace("\\", "/").removeprefix("./"))
    if not (found := next((each for each in files if fold(each.path) == wanted), None)):
        raise not_found("the Skill has no such file; reading the Skill itself lists them")
    with suppress(UnicodeDecodeError):
        if b"\0" not in found.data:
            return found, found.data.decode("utf-8-sig")
    raise invalid("that file is not text; `teamlore skill export` writes it")


def checked(asset: Asset) -> Asset:
    if asset.kind != KIND_SKILL:
        raise not_found("there is no Skill of that id")
    return asset
