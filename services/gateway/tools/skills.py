"""The tools for Skills."""

from typing import Annotated

from teamlore.ids import is_asset_id
from teamlore.labels import counted, label_value
from teamlore.quoting import note, quote, tier_of
from teamlore.scopes import Workplace
from teamlore.services.gateway.tools import assets
from teamlore.services.gateway.tools.declaring import CHECKOUT, Context, tool
from teamlore.services.gateway.tools.results import listing, reading
from teamlore.skill_finding import checked, file_of, only_id, skills_request
from teamlore.skills import trigger_of
from teamlore.v1.asset_pb2 import KIND_SKILL, Asset
from teamlore.v1.catalog_pb2 import GetAssetRequest
from teamlore.v1.catalog_pb2_grpc import CatalogServiceStub
from teamlore.v1.collection_pb2_grpc import CollectionServiceStub
from teamlore.v1.tool_pb2 import ToolResult


@tool(*CHECKOUT)
async def skill_search(context: Context, query: str = "", offset: int = 0) -> ToolResult:
    """Find the team's step-by-step procedures. With no query, list them."""
    if query:
        result, _ = await assets.search(context, query, [KIND_SKILL], 0, offset)
        return result
    found = await CollectionServiceStub(context.channel).QueryAssets(skills_request())
    skills = sorted(_applicable(context, [*found.assets]), key=lambda each: (each.name, each.id))
    heading = note(f"{counted(len(skills), 'skill')}.")
    if len(found.assets) < found.total:
        heading += note(f"Only the newest {len(found.assets):,} were looked at. Search finds the others.")
    result, _ = listing(context, skills, _entry, offset, heading, tier_of)
    return result


@tool()
async def skill_read(
    context: Context, skill: Annotated[str, "Id or name"], file: str = "", version: int = 0, offset: int = 0
) -> ToolResult:
    """Read a procedure's steps, or one of its files."""
    request = GetAssetRequest(id=await _id_of(context, skill), version=version)
    asset = checked(await CatalogServiceStub(context.channel).GetAsset(request))
    heading, text = assets.label(asset) + note(f"Version {asset.version}."), assets.text_of(asset)
    if assets.is_withdrawn(asset):
        return reading(context, heading, text, offset, [tier_of(asset)])
    if file:
        resource, text = file_of(asset, file)
        heading += note(f"Its file {label_value(resource.path)}")
    elif asset.resources:
        heading += note(f"Its files: {' '.join(label_value(each.path) for each in asset.resources)}")
    return reading(context, heading, text, offset, [tier_of(asset)])


async def _id_of(context: Context, skill: str) -> str:
    if is_asset_id(skill):
        return skill.strip()
    found = await CollectionServiceStub(context.channel).QueryAssets(skills_request(skill))
    namesakes = [each for each in found.assets if each.name == skill.strip()]
    return only_id(_applicable(context, namesakes) or namesakes)


def _applicable(context: Context, skills: list[Asset]) -> list[Asset]:
    here = Workplace(context.situation)
    return [each for each in skills if not here.contradicts(each.scope)]


def _entry(skill: Asset) -> str:
    return assets.label(skill) + quote(trigger_of(skill.text))


TOOLS = [skill_search, skill_read]
