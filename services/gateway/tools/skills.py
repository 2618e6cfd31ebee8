"""The tools for Skills."""

from typing import Annotated

from teamlore.errors import invalid, not_found
from teamlore.labels import counted, label_value
from teamlore.quoting import note, quote, tier_of
from teamlore.scopes import Workplace
from teamlore.services.gateway.tools import assets
from teamlore.services.gateway.tools.declaring import CHECKOUT, Context, tool
from teamlore.services.gateway.tools.results import listing, reading
from teamlore.skills import header_of
from teamlore.summaries import summary_of
from teamlore.v1.asset_pb2 import KIND_SKILL, Asset
from teamlore.v1.catalog_pb2 import ListAssetsRequest
from teamlore.v1.tool_pb2 import ToolResult


@tool(*CHECKOUT)
async def skill_search(context: Context, query: str = "", offset: int = 0) -> ToolResult:
    """Find the team's step-by-step procedures. With no query, list them."""
    if query:
        result, _ = await assets.search(context, query, [KIND_SKILL], 0, offset)
        return result
    found = await assets.listed(context, ListAssetsRequest(kind=KIND_SKILL))
    here = Workplace(context.situation)
    skills = [each for each in found.assets if not here.contradicts(each.scope)]
    heading = found.warning + note(f"{counted(len(skills), 'skill')}.")
    result, _ = listing(context, skills, _entry, offset, heading, tier_of)
    return result


@tool()
async def skill_read(
    context: Context, skill: Annotated[str, "Id or name"], file: str = "", offset: int = 0
) -> ToolResult:
    """Read a procedure's steps, or one of its files."""
    asset = await _skill(context, skill)
    files = [] if assets.is_withdrawn(asset) else asset.resources
    heading, text = assets.label(asset), assets.text_of(asset)
    if not file:
        heading += note(f"Its files: {' '.join(label_value(each.path) for each in files)}") * bool(files)
    elif resource := next((each for each in files if each.path == file.removeprefix("./")), None):
        heading += note(f"Its file {label_value(resource.path)}")
        try:
            text = resource.data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise invalid("that file is not text") from None
    else:
        raise not_found("the skill has no such file; skill_read without `file` lists them")
    return reading(context, heading, text, offset, [tier_of(asset)])


async def _skill(context: Context, name: str) -> Asset:
    if not assets.is_id(name):
        found = await assets.listed(context, ListAssetsRequest(kind=KIND_SKILL))
        if not (listed := assets.named(found.assets, name)):
            raise not_found("there is no skill of that name; skill_search gives ids")
        name = listed.id
    return await assets.get(context, name)


def _entry(skill: Asset) -> str:
    return assets.label(skill) + quote(summary_of(header_of(skill.text).description or skill.text))


TOOLS = [skill_search, skill_read]
