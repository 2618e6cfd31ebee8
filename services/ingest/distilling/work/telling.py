"""Puts changes into words that stand alone, and finds the words of a turn that they rest on."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from teamlore.services.ingest.distilling.work.changes import Change
from teamlore.services.ingest.distilling.work.steps import Step
from teamlore.services.ingest.short_term.wording import line_of, without_folders
from teamlore.terms import telling_terms
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.statement_pb2 import Quote

_MOST_LINES, _LINE_LENGTH, _LONGEST = 4, 160, 300
_NO_CODE = re.compile(r"(?:#|//|/\*|\*|--) |\W*$|end$")
_CHINESE = re.compile("[\u4e00-\u9fff]{2}")


class Wording(NamedTuple):
    failed: str
    cause: str
    fix: str
    passed: str
    tried: str
    stayed: str
    taken_back: str
    on_branch: str
    run: str
    run_instead: str
    add: str
    remove: str
    replace: str
    more: str
    joint: str


ENGLISH = Wording(
    failed="{command} failed with: {error}",
    cause="Cause: {}",
    fix="Fix: {}.",
    passed="After that {} passed.",
    tried="Did not work: {}.",
    stayed="The error stayed when {} was run again",
    taken_back="The change was taken back",
    on_branch=", on branch {}",
    run="run {}",
    run_instead="run it as {}",
    add="in {path} add {added}",
    remove="in {path} remove {removed}",
    replace="in {path} replace {removed} with {added}",
    more=" and {} more",
    joint="; ",
)
CHINESE = Wording(
    failed="{command} 报错：{error}",
    cause="原因：{}",
    fix="修复：{}。",
    passed="之后 {} 通过。",
    tried="无效的尝试：{}。",
    stayed="再次运行 {} 仍报同样的错误",
    taken_back="这个改动后来被撤销",
    on_branch="（分支 {}）",
    run="运行 {}",
    run_instead="改为运行 {}",
    add="在 {path} 中加入 {added}",
    remove="在 {path} 中删除 {removed}",
    replace="在 {path} 中把 {removed} 改为 {added}",
    more=" 及另外 {} 行",
    joint="；",
)


def wording_for(turns: Sequence[Asset]) -> Wording:
    return CHINESE if _CHINESE.search(turns[0].text[:200]) else ENGLISH


def portable(text: str, step: Step) -> str:
    """Without the place of this checkout on its owner's machine."""
    directory = step.turn.provenance.origin.directory.rstrip("/")
    return text.replace(f"{directory}/", "") if directory else text


def error_line(error: str, step: Step) -> str:
    return line_of(without_folders(portable(error, step)), _LONGEST)


def code(text: str, length: int = _LONGEST) -> str:
    line = line_of(text, length)
    return f"`` {line} ``" if "`" in line else f"`{line}`"


def told(changes: Sequence[Change], error: str, wording: Wording) -> list[str]:
    """One clause for each command, and one for each file."""
    groups: dict[str, list[Change]] = {}
    for change in changes:
        groups.setdefault(change.command or change.path, []).append(change)
    clauses = []
    for subject, group in groups.items():
        if group[0].program:
            clauses.append(wording.run.format(code(portable(subject, group[0].step))))
            continue
        came = dict.fromkeys(line for change in group for line in change.added)
        went = dict.fromkeys(line for change in group for line in change.removed)
        added = _some([line for line in came if line not in went] or [*came], error, wording)
        removed = _some([line for line in went if line not in came], error, wording)
        form = wording.replace if added and removed else wording.add if added else wording.remove
        clauses.append(form.format(path=without_folders(subject), added=added, removed=removed))
    return clauses


def _some(lines: Sequence[str], error: str, wording: Wording) -> str:
    """Those that share words with the error go first, and are then shown in their order."""
    lines = [line for line in lines if not _NO_CODE.match(line)] or lines
    words = telling_terms(error)
    best = sorted(lines[:100], key=lambda line: words.isdisjoint(telling_terms(line[:_LONGEST])))[
        :_MOST_LINES
    ]
    shown = " ".join(code(line, _LINE_LENGTH) for line in lines if line in best)
    return shown + (wording.more.format(len(lines) - len(best)) if len(lines) > len(best) else "")


def quote_of(step: Step, held: str, wanted: str) -> Quote:
    """`held` is the call's input or output, where the wanted words may be escaped or coloured."""
    spellings = (wanted, json.dumps(wanted, ensure_ascii=False)[1:-1], json.dumps(wanted)[1:-1])
    found = next((each for each in spellings if each.strip() and each in held), held.strip()[-_LONGEST:])
    return Quote(source=step.turn.id, text=found[:_LONGEST].strip())
