"""The tools that search and read memory of any kind, and its evidence."""

from typing import Annotated, Literal

from teamlore.labels import label_value
from teamlore.messages import enum_value
from teamlore.quoting import BYTES_A_TOKEN, fenced, note, quote, shortened, tier_of
from teamlore.services.gateway.tools import assets
from teamlore.services.gateway.tools.declaring import PLACE, Context, tool
from teamlore.services.gateway.tools.results import listing, not_ready, reading
from teamlore.v1.asset_pb2 import KIND_TURN, VIEW_EVIDENCE, Asset, Kind
from teamlore.v1.catalog_pb2 import ListAssetsRequest
from teamlore.v1.retrieval_pb2 import WARNING_REASON_BUDGET_TOO_SMALL, BuildPackRequest
from teamlore.v1.retrieval_pb2_grpc import RetrievalServiceStub
from teamlore.v1.tool_pb2 import ToolResult

_PACK_BUDGET = 1600
_TOKENS_FOR_WARNINGS = 100
_TURNS_BEFORE = 3


@tool(*PLACE, budget=_PACK_BUDGET)
async def recall(context: Context, query: str, diff: Annotated[str, "A change to review"] = "") -> ToolResult:
    """Get the team's rules, decisions and known fixes for a task or error. Use it before you start."""
    request = BuildPackRequest(
        prompt=query, diff=diff, budget=context.budget - _TOKENS_FOR_WARNINGS, situation=context.situation
    )
    pack = await RetrievalServiceStub(context.channel).BuildPack(request)
    if not pack.text and (lag := assets.lag_in(pack.warnings)):
        return not_ready(lag)
    is_cut = any(each.reason == WARNING_REASON_BUDGET_TOO_SMALL for each in pack.warnings)
    warnings = note("Cut. Ask with a larger budget.") * is_cut + assets.warning_lines(pack.warnings)
    warnings = shortened(warnings, _TOKENS_FOR_WARNINGS * BYTES_A_TOKEN)
    if not pack.text:
        verdict = note("Nothing clearly relevant. memory_search looks wider.") * (not is_cut)
        return ToolResult(text=fenced(verdict + warnings), cut=is_cut)
    body, _, closing = pack.text.rpartition("\n")
    return ToolResult(text=f"{body}\n{warnings}{closing}", cut=is_cut)


@tool(*PLACE)
async def memory_search(
    context: Context,
    query: str,
    kind: Literal["", "turn", "atom", "scenario", "persona", "wiki", "skill"] = "",
    limit: int = 0,
    offset: int = 0,
) -> ToolResult:
    """Search past conversations (turn), notes (atom) and documents, by words and meaning."""
    result, _ = await assets.search(context, query, [enum_value(Kind, kind)] if kind else [], limit, offset)
    return result


@tool()
async def memory_read(context: Context, id: str, offset: int = 0) -> ToolResult:
    """Read an item whole, by the ast-… id in its label."""
    asset = await assets.get(context, id)
    heading = assets.label(asset) + assets.speaker_line(asset)
    return reading(context, heading, assets.text_of(asset), offset, [tier_of(asset)])


@tool()
async def memory_evidence(context: Context, id: str, offset: int = 0) -> ToolResult:
    """Show what an item rests on and how to verify it. For a turn, the conversation around it."""
    asset = await assets.get(context, id, VIEW_EVIDENCE)
    if asset.kind == KIND_TURN and asset.turn.session:
        return await _conversation(context, asset, offset)
    entries = [(assets.summary_entry(each), tier_of(each)) for each in asset.sources]
    entries += [(fact, tier_of(asset)) for fact in _facts(asset)]
    heading = assets.label(asset) + note(
        "It rests on:" if entries else "It has no evidence that you may read."
    )
    result, _ = listing(context, entries, lambda entry: entry[0], offset, heading, lambda entry: entry[1])
    return result


async def _conversation(context: Context, turn: Asset, offset: int) -> ToolResult:
    found = await assets.listed(context, ListAssetsRequest(session=turn.turn.session, owner=turn.owner))
    turns = sorted((each for each in found.assets if each.team == turn.team), key=lambda t: t.turn.position)
    if "offset" not in context.named:
        offset = max(sum(each.turn.position < turn.turn.position for each in turns) - _TURNS_BEFORE, 0)
    heading = found.warning + note(
        f"The start of each turn, from offset {offset}. memory_read gives one whole."
    )
    result, _ = listing(context, turns, assets.summary_entry, offset, heading, tier_of)
    return result


def _facts(asset: Asset) -> list[str]:
    evidence, usage = asset.provenance.evidence, asset.usage
    facts = [
        *(f"Commit {label_value(each.commit)}" for each in evidence if each.commit),
        *(f"Symbol {label_value(each.symbol)}" for each in evidence if each.symbol),
        *(f"Code {label_value(each.address)} in {label_value(each.graph)}" for each in asset.anchors),
    ]
    if asset.provenance.origin.file:
        facts.append(f"The imported file {label_value(asset.provenance.origin.file)}")
    if usage.HasField("verify_time"):
        facts.append(f"Last verified on {usage.verify_time.ToDatetime():%Y-%m-%d}")
    check = [note("How to verify it:") + quote(usage.how_to_verify)] if usage.how_to_verify else []
    return [*map(note, facts), *check * (not assets.is_withdrawn(asset))]


TOOLS = [recall, memory_search, memory_read, memory_evidence]
