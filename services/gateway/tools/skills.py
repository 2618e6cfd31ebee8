"""The tools for Skills."""

from typing import Annotated

from teamlore.errors import not_found
from teamlore.labels import counted
from teamlore.quoting import note, tier_of
from teamlore.scopes import Workplace
from teamlore.services.gateway.tools import assets
from teamlore.services.gateway.tools.declaring import CHECKOUT, Context, tool
from teamlore.services.gateway.tools.memory import whole
from teamlore.services.gateway.tools.results import listing
from teamlore.v1.asset_pb2 import KIND_SKILL
from teamlore.v1.catalog_pb2 import ListAssetsRequest
from teamlore.v1.tool_pb2 import ToolResult


@tool(*CHECKOUT)
async def skill_search(context: Context, query: str = "", offset: int = 0) -> ToolResult:
    """Find the team's step-by-step procedures. With no query, list them."""
    if query:
        result, _ = await assets.search(context, query, [KIND_SKILL], 0, offset)
        return result
    found, here = (
        await assets.listed(context, ListAssetsRequest(kind=KIND_SKILL)),
        Workplace(context.situation),
    )
    skills = [each for each in found.assets if not here.contradicts(each.scope)]
    heading = found.warning + note(f"{counted(len(skills), 'skill')}.")
    result, _ = listing(context, skills, assets.summary_entry, offset, heading, tier_of)
    return result


@tool()
async def skill_read(context: Context, skill: Annotated[str, "Id or name"], offset: int = 0) -> ToolResult:
    """Read a procedure's steps."""
    if skill.startswith(assets.ID_PREFIX):
        return whole(context, await assets.get(context, skill), offset)
    found = await assets.listed(context, ListAssetsRequest(kind=KIND_SKILL))
    if asset := assets.named(found.assets, skill):
        return whole(context, asset, offset)
    raise not_found("there is no skill of that name; skill_search gives ids")


TOOLS = [skill_search, skill_read]
