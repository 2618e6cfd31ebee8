"""Tells a standing habit from a fact, and whose it is."""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from teamlore import ids
from teamlore.mentions import code_names, is_compound
from teamlore.services.ingest.distilling.summaries.shelves import Atom
from teamlore.v1 import statement_pb2 as pb
from teamlore.v1.asset_pb2 import TIER_BACKGROUND, TIER_STRONG, Asset

LONGEST = 240

_EVENTS = (pb.STATEMENT_TYPE_FIX, pb.STATEMENT_TYPE_FAILED_PATH)
_CASES = ("snake_case", "camelCase")
_OFTEN = r"(?:always|never|usually|generally|normally)"
_LIKING = r"(?:prefer|like|love|hate|dislike|favou?r|don'?t like|do not like|would rather|tend to)"
_OWN = re.compile(
    rf"\bi (?:\w+ly )?(?:{_LIKING}|{_OFTEN})\b(?! (?:said|thought|knew|saw|seen|heard|asked|got|had)\b)"
    r"|\bi'd rather\b|\bmy (?:preference|habit|style)\b"
    r"|我(?:个人|一般|通常|比较|更|还是|不|向来){0,3}(?:喜欢|习惯|偏好|偏爱|倾向|讨厌|总是|从不|一向)|我(?:一般|通常)"
    r"|我的(?:习惯|偏好|风格)",
    re.IGNORECASE,
)
_TEAMS = re.compile(
    rf"\b(?:we|(?:our|the|this) team|everyone|everybody) (?:(?:all|should|must|will) )?"
    rf"(?:{_OFTEN}|{_LIKING}s?)\b"
    r"|\b(?:our|team|house)(?:'s)? (?:convention|rule|policy|practice|style|habit)s?\b"
    r"|\b(?:as a|on this) team\b"
    r"|\bwe (?:don'?t|do not) (?:use|allow|merge|commit|push|deploy|release|squash|write|ship)\b"
    r"|(?:我们|团队|大家|组里)[^，。；]{0,6}(?:一律|统一|总是|从不|从来|一向|习惯|约定|偏好|倾向|通常|规范|规定|惯例)",
    re.IGNORECASE,
)
# Only as an order: "sessions never expire" is a fact.
_STANDING = re.compile(
    r"(?:^|[.;:!,] )(?:(?:please|and|but|also|you (?:should|must)) ){0,2}(?:always|never|prefer) (?!mind\b)"
    r"|\b(?:from now on|going forward|as a rule|by convention)\b"
    r"|(?:^|[，。；：])(?:请|你)?(?:以后|今后|永远|始终|总是|一律|每次)|一律",
    re.IGNORECASE,
)
_ONE_CASE = re.compile(
    r"\b[A-Z]{2,10}-\d{2,}\b(?<!SHA-256)(?<!ISO-8601)|#\d+|\w/[\w.-]++(?<=\w)/|\w\.(?:ya?ml|json|toml|sql|sh)\b"
    r"|(?i:\b(?:this|that) (?:bug|file|function|method|test|case|change|error|one|time|pr|idea|approach)\b)"
    r"|(?i:\b(?:for now|today|yesterday|tomorrow)\b)"
    r"|(?i:\b(?:like|love|hate|prefer) (?:it|this|that|the (?:first|second|other|last|former|latter))\b)"
    r"|[?？]$|这次|本次|暂时|今天|昨天|这个(?:文件|函数|问题|方法|方案)"
)
_WAY_OF_WORKING = re.compile(
    r"\b(?:commit|branch|merg|squash|rebas|push|review|releas|deploy|test|lint|format|comment|docstring|document"
    r"|nam(?:e|ing)|indent|style|answer|repl(?:y|ies)|respon|explain|ask|plan|writ|us(?:e|ing)\b|prefer|pr\b|pull"
    r"|type|dependenc|changelog|emoji|english|chinese)"
    r"|提交|分支|合并|评审|审查|发布|上线|部署|测试|注释|文档|命名|缩进|风格|回答|回复|解释|用|写",
    re.IGNORECASE,
)


class Habit(NamedTuple):
    owner_id: str  # of the persona: the user, or the team
    persona_id: int
    support: int


class Holder(Enum):
    """Whose habit its speaker says that it is."""

    SPEAKER = auto()
    TEAM = auto()
    UNSAID = auto()


def holder_of(atom: Asset) -> Holder | None:
    """None if it is no habit."""
    text, scope = atom.text.replace("’", "'").strip(), atom.scope
    is_narrow = scope.branches or scope.paths or scope.environments or scope.technologies
    if len(text) > LONGEST or is_narrow or atom.statement.type in _EVENTS or _ONE_CASE.search(text):
        return None
    # A product's name, such as GitHub, looks like a class's.
    names = [name for name in code_names(text) if is_compound(name) or "(" in name]
    if any("." in name or "(" in name for name in names):
        return None
    if _OWN.search(text):
        return Holder.SPEAKER
    is_preference = atom.statement.type == pb.STATEMENT_TYPE_PREFERENCE
    if not is_preference and any(not name[0].isupper() and name not in _CASES for name in names):
        return None
    if _TEAMS.search(text):
        return Holder.TEAM
    return (
        Holder.UNSAID if is_preference or (_STANDING.search(text) and _WAY_OF_WORKING.search(text)) else None
    )


def support_of(atom: Atom) -> int:
    row = atom.row
    votes: int = row.helpful + row.successes - row.rejections
    return max(len(atom.threads), 1) + votes + 2 * int(row.tier == TIER_STRONG)


def habits_in(atom: Atom) -> Iterator[Habit]:
    """The personas that may take it."""
    row, holder = atom.row, holder_of(atom.asset)
    if not holder or not atom.holds or row.rejections > row.helpful or row.tier == TIER_BACKGROUND:
        return
    support, for_team = support_of(atom), atom.is_open_to_team and "user" not in atom.labels
    if for_team:
        yield Habit(row.team_id, _persona_id(atom, row.team_id), support + (holder == Holder.TEAM))
    # Another's source could close it to its owner, and the whole persona with it.
    if not (for_team and holder == Holder.TEAM) and all(guard < 0 for guard, _ in atom.guards):
        yield Habit(row.owner_id, _persona_id(atom, row.owner_id), support + (holder == Holder.SPEAKER))


def _persona_id(atom: Atom, owner_id: str) -> int:
    repositories = sorted(holder for holder, _ in atom.guards)
    return ids.derived_number(
        json.dumps([atom.row.team_id, owner_id, atom.row.scope_id, repositories, atom.labels])
    )
