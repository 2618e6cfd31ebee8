"""Tells decisions, rejected options, incidents and rules apart, by tags and by English or Chinese wording."""

import re
from enum import Enum

from teamlore.v1.asset_pb2 import LINK_TYPE_DECIDED_IN, LINK_TYPE_FIXES, Asset, LinkType

_READ_LENGTH = 2000  # a long page says what it is at its start


class MemoryRole(Enum):
    DECISION = "decision"
    REJECTED = "rejected option"
    INCIDENT = "incident"
    RULE = "rule"
    OTHER = "other"


_LABELS = {
    label: role
    for role, labels in {
        MemoryRole.DECISION: "decision decided adr rfc 决定 决策",
        MemoryRole.REJECTED: "rejected rejected-option alternative dead-end wontfix 否决 已否决 弃用方案",
        MemoryRole.INCIDENT: "incident postmortem post-mortem outage bug bugfix fix hotfix 事故 故障 修复",
        MemoryRole.RULE: "rule convention policy guideline constraint 规则 规范 约定",
    }.items()
    for label in labels.split()
}
_OPENING_LABEL = re.compile(r"[\W_]{0,5}([^\W\d]+(?:[ -][a-z]+)?)[ \d-]{0,12}[:：\]】]")
_CODE = re.compile(r"```[^`]*+```|`[^`\n]{1,200}`")

# The first that fits counts. An incident often ends in a decision, and a decision in a rule.
_WORDING = {
    MemoryRole.INCIDENT: r"""\b(?: incidents? | outages? | post-?mortem | root\ cause | hotfix | regressed
        | (?:a|the)\ regression(?!\ (?:test|suite)) | crashed | broke | went\ down | took\ down | deadlocked
        | leaked | corrupted | (?:double|over)-?\ ?charged | (?:was|were)\ (?:\w+\ ){1,3}twice
        | caused\ (?:by|an?|the) | (?:we|i|was|were|been|now)\ fixed | fixed\ (?:by|in|it|an?|the) | fixes
        | the\ fix | ^fixed | (?:a|the|this)\ bug )\b
        | 事故 | 故障(?!转移) | 宕机 | 复盘 | 根因 | 修复了 | 已修复 | 修好 | 崩溃了
        | 导致了 | 曾.{0,20}导致 | 线上问题""",
    MemoryRole.REJECTED: r"""\b(?: ^rejected
        | (?:we|i|team)\ (?:\w+\ )?(?:rejected|abandoned|dropped|tried|considered)
        | (?:decided|voted|opted)\ (?:against|not\ to) | chose\ not\ to
        | ruled\ (?:it\ )?out | turned\ (?:it\ )?down
        | (?:was|were)\ (?:rejected|abandoned|considered) | gave\ up\ on | did(?:\ not|n['’]t)\ work )\b
        | 否决 | 放弃了 | 不采用 | 没有?采用 | 决定不 | 试过 | 考虑过 | 行不通""",
    MemoryRole.DECISION: r"""\b(?: decided | decision | chose | chosen | agreed | opted | settled\ on
        | went\ with | (?:switched|moved|migrated)\ (?:\S+\ ){0,3}to | adopted | on\ purpose | deliberately
        | by\ design | intentionally
        | we\ (?:use|keep|picked|prefer)\b.{0,120}\b(?:because|instead\ of|rather\ than) )\b
        | 决定 | 决策 | 选择了 | 选用 | 采用 | 改用 | 商定 | 敲定 | 特意 | 故意""",
    MemoryRole.RULE: r"""\b(?: must | never | always | should | shall | do\ not | don['’]t | avoid
        | ha(?:s|ve)\ to | required | forbidden | not\ allowed | may\ only )\b
        | 必须 | 禁止 | 不要 | 不得 | 不能 | 不许 | 务必 | 一律 | 应该 | 应当 | 严禁""",
}
_PATTERNS = {role: re.compile(words, re.VERBOSE | re.ASCII) for role, words in _WORDING.items()}
# What broke is often the reason for giving an idea up. That is an incident only if the text calls it one.
_GIVEN_UP = re.compile(
    r"""\b(?: (?:dropped|abandoned|scrapped|shelved|rejected)\ th(?:e|at|is)\ (?:idea|approach|plan|option)
        | (?:we|i)\ (?:rejected|decided\ against|ruled\ out)
        | (?:tried|considered|prototyped|experimented)\b.{0,300}
          \b(?:dropped\ it|abandoned|scrapped|shelved|gave\ up|reverted|backed\ (?:it\ )?out) )\b
        | (?:试过|尝试|考虑过).{0,100}(?:放弃|否决|不采用)""",
    re.VERBOSE | re.ASCII,
)
_CALLED_AN_INCIDENT = re.compile(r"incident|outage|post-?mortem|root cause|事故|宕机|复盘|根因")
_LINKS = {
    MemoryRole.DECISION: LINK_TYPE_DECIDED_IN,
    MemoryRole.REJECTED: LINK_TYPE_DECIDED_IN,
    MemoryRole.INCIDENT: LINK_TYPE_FIXES,
}


def role_of(asset: Asset) -> MemoryRole:
    """A tag decides, then an opening such as `Decision:`, then the wording."""
    parts = [part[:_READ_LENGTH].lower() for part in (asset.title, asset.text) if part]
    openings = [found[1] for part in parts if (found := _OPENING_LABEL.match(part))]
    for label in (*asset.usage.tags, *openings):
        if role := _LABELS.get(re.sub("[ _]", "-", label.lower()).removesuffix("s")):
            return role
    words = " ".join(_CODE.sub("code", " ".join(parts)).split())
    if _GIVEN_UP.search(words) and not _CALLED_AN_INCIDENT.search(words):
        return MemoryRole.REJECTED
    return next((role for role, pattern in _PATTERNS.items() if pattern.search(words)), MemoryRole.OTHER)


def link_for(role: MemoryRole, otherwise: LinkType.ValueType) -> LinkType.ValueType:
    return _LINKS.get(role, otherwise)
