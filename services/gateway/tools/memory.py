"""The tools that search and read memory of any kind."""

from teamlore.quoting import label_of, tier_of
from teamlore.services.gateway.tools.declaring import Context, tool
from teamlore.services.gateway.tools.results import reading
from teamlore.v1.catalog_pb2 import GetAssetRequest
from teamlore.v1.catalog_pb2_grpc import CatalogServiceStub
from teamlore.v1.tool_pb2 import ToolResult


@tool()
async def memory_read(context: Context, id: str, offset: int = 0) -> ToolResult:
    """Read one item whole, by the ast-… id in its label."""
    asset = await CatalogServiceStub(context.channel).GetAsset(GetAssetRequest(id=id))
    return reading(context, label_of(asset, []), asset.text, offset, [tier_of(asset)])


TOOLS = [memory_read]
