"""The text of a scenario or persona: an opening that claims nothing, and a line for each atom."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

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
_FILE = re.compile(r"[^\W\d]")
_COMMAND = re.compile(r"`([a-z][\w./-]*+ [^`\n]{1,60}+)`")


class _Sort(NamedTuple):
    place: int  # rules come before what merely happened
    english: str
    chinese: str


_SORTS: dict[int, _Sort] = {
    statement_pb2.STATEMENT_TYPE_CONSTRAINT: _Sort(0, "rules", "规则"),
    statement_pb2.STATEMENT_TYPE_DECISION: _Sort(1, "decisions", "决定"),
    statement_pb2.STATEMENT_TYPE_CORRECTION: _Sort(2, "corrections", "纠正"),
    statement_pb2.STATEMENT_TYPE_PREFERENCE: _Sort(3, "preferences", "偏好"),
    statement_pb2.STATEMENT_TYPE_UNSPECIFIED: _Sort(4, "notes", "笔记"),
    statement_pb2.STATEMENT_TYPE_FACT: _Sort(5, "facts", "事实"),
    statement_pb2.STATEMENT_TYPE_FIX: _Sort(6, "fixes", "修复"),
    statement_pb2.STATEMENT_TYPE_FAILED_PATH: _Sort(7, "failed attempts", "失败的尝试"),
}


def scenario(summary_id: int, members: Iterable[Atom]) -> Asset:
    atoms = sorted(
        members,
        key=lambda each: (_sort_of(each.asset).place, each.row.said_at, each.row.number),
    )
    assets = [each.asset for each in atoms]
    title = title_of(assets)
    files = _most_named((filter(_FILE.search, each.statement.paths) for each in assets), fewest=1)
    # One atom alone may name a command to rule it out.
    commands = [
        f"`{each}`" for each in _most_named((_COMMAND.findall(each.text) for each in assets), fewest=2)
    ]
    sorts = list(dict.fromkeys(map(_sort_of, assets)))[:MOST_NAMED]
    if is_chinese(each.text for each in assets):
        opening = f"有关{title}的{'、'.join(each.chinese for each in sorts)}。"
        opening += "".join(
            f"{name}：{'、'.join(its)}。" for name, its in (("文件", files), ("命令", commands)) if its
        )
    else:
        *others, last = (each.english for each in sorts)
        opening = (
            f"{', '.join(others)}{' and ' * bool(others)}{last}".capitalize() + f' from work on "{title}".'
        )
        opening += "".join(
            f" {name}: {', '.join(its)}." for name, its in (("Files", files), ("Commands", commands)) if its
        )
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


def _sort_of(atom: Asset) -> _Sort:
    return _SORTS.get(atom.statement.type) or _SORTS[statement_pb2.STATEMENT_TYPE_UNSPECIFIED]


def _most_named(of_each: Iterable[Iterable[str]], fewest: int) -> list[str]:
    counts = Counter(name for names in of_each for name in dict.fromkeys(names))
    return [name for name, count in counts.most_common(MOST_NAMED) if count >= fewest]
