"""The text of a scenario or persona: an opening that claims nothing, and a line for each atom."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from teamlore.services.ingest.distilling.model import RULES
from teamlore.services.ingest.distilling.summaries.shelves import Atom
from teamlore.services.ingest.distilling.summaries.subjects import is_chinese, title_of
from teamlore.tencentdb import CORE
from teamlore.v1 import asset_pb2 as pb
from teamlore.v1 import statement_pb2
from teamlore.v1.asset_pb2 import Asset

LINE_LENGTH = 500
MOST_NAMED = 3

_SENTENCES = re.compile(r".{80,}(?:[.!?;](?= )|[。！？；])")
_COMMAND = re.compile(r"`([a-z][\w./-]*+ [^`\n]{1,60}+)`")
# Rules come before what merely happened.
_PLACES = {
    statement_pb2.STATEMENT_TYPE_FACT: 1,
    statement_pb2.STATEMENT_TYPE_FIX: 2,
    statement_pb2.STATEMENT_TYPE_FAILED_PATH: 2,
}


def scenario(summary_id: int, members: Iterable[Atom]) -> Asset:
    atoms = sorted(
        members,
        key=lambda each: (_PLACES.get(each.asset.statement.type, 0), each.row.said_at, each.row.number),
    )
    assets = [each.asset for each in atoms]
    title = title_of(assets)
    files = _most_named(each.statement.paths for each in assets)
    commands = [f"`{each}`" for each in _most_named(_COMMAND.findall(each.text) for each in assets)]
    if is_chinese(each.text for each in assets):
        parts, comma, form = {"关于": [title], "文件": files, "命令": commands}, "、", "{}：{}。"
    else:
        parts, comma, form = {"About": [title], "Files": files, "Commands": commands}, ", ", "{}: {}. "
    opening = "".join(form.format(name, comma.join(values)) for name, values in parts.items() if values)
    made = _summary(pb.KIND_SCENARIO, summary_id, title, opening, atoms)
    made.name = f"scenario-{summary_id:016x}.md"  # a name never changes, so it holds no atom's words
    made.statement.paths.extend(files)
    if not atoms[0].readers:
        made.access.visibility = pb.VISIBILITY_PRIVATE
    return made


def persona(summary_id: int, atoms: Sequence[Atom], *, of_team: bool) -> Asset:
    first = atoms[0]
    repository = first.asset.scope.repository
    if is_chinese(each.asset.text for each in atoms):
        whose = f"{first.row.team} 团队" if of_team else f"{first.row.owner} "
        title = f"{whose}{repository and f'在 {repository} '}的工作习惯"
        opening = f"{title}。"
    else:
        whose = f"the team {first.row.team}" if of_team else first.row.owner
        title = f"Habits of {whose}{repository and f' in {repository}'}"
        opening = f"{title}."
    made = _summary(pb.KIND_PERSONA, summary_id, title, opening, atoms)
    made.name = f"{CORE} of {repository}"[:500] if repository else CORE
    made.labels["of"] = "team" if of_team else "user"
    if not of_team:
        made.access.visibility = pb.VISIBILITY_PRIVATE
    return made


def source_key(summary_id: int) -> str:
    return f"summary-{summary_id:016x}"


def _summary(
    kind: pb.Kind.ValueType, summary_id: int, title: str, opening: str, atoms: Sequence[Atom]
) -> Asset:
    made = Asset(
        kind=kind,
        title=title,
        source_key=source_key(summary_id),
        labels=atoms[0].labels,
        scope=atoms[0].asset.scope,
        tier=min(pb.TIER_WEAK, *(each.row.tier for each in atoms)),
    )
    made.scope.ClearField("valid_from")
    made.scope.ClearField("valid_to")
    for atom in atoms:
        made.statement.quotes.add(source=atom.row.id, text=_line(atom.asset.text))
    made.text = (
        " ".join(opening.split()) + "\n\n" + "\n".join(f"- {each.text}" for each in made.statement.quotes)
    )
    made.provenance.distiller, made.provenance.basis = RULES, pb.BASIS_INFERRED
    made.provenance.derived_from.extend(each.row.id for each in atoms)
    last = max(atoms, key=lambda each: each.row.said_at)
    made.provenance.utc_offset_minutes = last.asset.provenance.utc_offset_minutes
    return made


def _line(text: str) -> str:
    line = " ".join(text.split())
    if len(line) <= LINE_LENGTH:
        return line
    whole = _SENTENCES.match(line[:LINE_LENGTH])
    return (whole[0] if whole else line[:LINE_LENGTH].rstrip()) + " …"


def _most_named(of_each: Iterable[Iterable[str]]) -> list[str]:
    """Only what several atoms name, since one alone may name it to rule it out."""
    counts = Counter(name for names in of_each for name in dict.fromkeys(names))
    return [name for name, count in counts.most_common(MOST_NAMED) if count > 1]
