"""Reads a decision record's status and number, and how it bears on other records."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from teamlore.pages import references, relations
from teamlore.pages.blocks import CELL, LINK, Block, plain, sentences
from teamlore.pages.outline import Outline, field_in
from teamlore.v1 import page_pb2 as pb

STATUS = re.compile(
    r"(?:(?:current|decision|adr|rfc|document) )?(?:status|state)(?: 状态| history| log)?"
    r"|(?:当前|决策|文档)?状态(?: status)?"
)
RELATION = re.compile(
    r"(?:part(?:ly|ially) )?(?:super[sc]edes|replaces|obsoletes|deprecates|amends|updates|extends"
    r"|(?:super[sc]eded|replaced|obsoleted|deprecated|amended|updated|extended) ?by)"
    r"|被?(?:部分)?(?:取代|替代)|被修订"
)
DECISION = re.compile(
    r"(?:the |our |final |proposed )?decisions?(?: outcome| made| and \w+| 决策)?|chosen (?:option|solution)"
    r"|(?:最终)?(?:决策|决定|决议)(?:结果|内容)?(?: decision)?"
)
_OF_RECORDS = re.compile(
    r"(?<![a-z])(?:m?adrs?|decisions?|rf[cd]s?|[kp]eps?|proposals?|designs?)(?![a-z])|决策|提案|方案|设计",
    re.IGNORECASE,
)
_PARTS_OF_A_RECORD = re.compile(
    r"consequences|considered options|alternatives considered|proposal|后果|备选方案"
)

# The later of two in one record counts, whichever is written first.
_WORDS = {
    pb.PAGE_STATUS_PROPOSED: r"propos(?:ed|al|ing)|not yet \w+|undecided|提议|已提议|提案|拟议|提议中|未决",
    pb.PAGE_STATUS_ACCEPTED: r"accepted|approved|adopted|agreed|decided|active|final|implement(?:ed|able)"
    r"|done"
    r"|completed?|committed|current|ratified|amended|in (?:force|effect)"
    r"|已?(?:接受|采纳|批准|通过|生效|实施|确定|采用)",
    pb.PAGE_STATUS_PARTLY_SUPERSEDED: r"part(?:ly|ially)[ -](?:super[sc]eded|replaced|deprecated)"
    r"|(?:super[sc]eded|replaced) (?:in part|part(?:ly|ially))|部分已?(?:废弃|弃用)",
    pb.PAGE_STATUS_REJECTED: r"rejected|declined|withdrawn|abandoned|dropped|discarded|cancell?ed"
    r"|not (?:accepted|approved|adopted)"
    r"|won['’]?t do|[已被]{0,2}(?:拒绝|否决|驳回|撤回|撤销|放弃)|[未不](?:采纳|通过)",
    pb.PAGE_STATUS_DEPRECATED: r"deprecated|obsolete|retired|outdated|reverted|reversed|revoked|rescinded"
    r"|archived|inactive|no longer \w+|[已被]{0,2}(?:废弃|弃用|作废|过时|失效|废止)",
    pb.PAGE_STATUS_SUPERSEDED: r"super[sc]eded|replaced|obsoleted",
}
# A blog post or a ticket has these too, and is no less true for it.
_UNDECIDED = (
    r"pending(?: \w+)?|draft|wip|open|new|idea|provisional|deferred|postponed|on hold|tbd|rfc|discussion"
    r"|submitted|request for comments?|awaiting [\w-]+"
    r"|(?:in|under|awaiting|needs|for) (?:review|discussion|consideration|approval|progress)|review"
    r"|work in progress"
    r"|草案|草稿|待定|搁置|待(?:评审|审核|审批|讨论|确认|批准)|(?:评审|审核|讨论|审议)中"
)
_ENDS = (
    r"(?![\w'])(?= ?(?:$|[^\w\s]|\d)| (?:by|on|in|as|at|since|for|with|and|but|after|until|see|per"
    r"|because|due|super[sc]edes|amends|amended)\b)"
)
_STATED = {status: re.compile(rf"(?:{words}){_ENDS}") for status, words in _WORDS.items()}
_STATED_UNDECIDED = re.compile(rf"(?:{_UNDECIDED}){_ENDS}")
_PREAMBLE = re.compile(
    r"[\W\d_]*+(?:!?(?:note|warning|caution|important|danger|status|注意)\W++)?(?:x\] )?"
    r"(?P<subject>(?:this|the) (?:adr|rfc|decision|record|document|page|proposal|design)(?: record)? "
    r"(?:is|was|has been) (?:now |currently |still )?(?:an? )?"
    r"|[本此该](?:决策|文档?|记录|方案|提案| ?adr) ?)?"
    r"(?:(?:still|currently|now|fully|conditionally) )?"
)
_CLAUSE = re.compile(r"[,;，；。(（|/→]|\. |->|=>| [-–—] |\b(?:then|later|but|and)\b")
_EMOJI_NAME = re.compile(r":[a-z_]{2,30}:")
_BADGE = re.compile(r"shields\.io/badge/(?:status-)?([a-z_]{3,30})-", re.IGNORECASE)
_IN_A_TITLE = re.compile(r"[\[(（【]([^\[\]()（）【】]{2,60})[\])）】]|^([A-Z]{5,12}):| [-–—] (\w+)$")
_LABELLED = re.compile(r"(?:^\W{0,4}|[,;.] | {2})(?:status|状态) ?(?:[:：=】]|[-–—] )(.+)", re.IGNORECASE)
_OPTIONS = re.compile(r".*(?:option|alternative|example|template|选项|备选|方案[\d一二三a-c ]).*")
_MARKED_CHOICE = re.compile(r"[|/] \*\*(\w+)\*\*|\*\*(\w+)\*\* [|/]")
# `Proposed; approved by security` is still a proposal, unless a date makes that a later step.
_AN_ASIDE = re.compile(r"\W*+(?!accepted|now |x\] )[a-z]++\W++\w\D*+")
_OF_THE_OTHER = re.compile(r"(\b(?:super[sc]edes|replaces|obsoletes|amends)\b[^(;]{1,80})\([^()]{0,80}\)")


def is_record(outline: Outline, title: str, file: str) -> bool:
    named = _OF_RECORDS.search(" ".join([*PurePosixPath(file).parts[-3:], title[:12]]))
    return bool(named) or outline.has(DECISION) or outline.has(_PARTS_OF_A_RECORD)


def is_a_log(outline: Outline) -> bool:
    """Many decisions in one page, which has the status of none."""
    return all(len(list(outline.sections(name))) > 1 for name in (STATUS, DECISION))


def record_of(title: str, file: str) -> str:
    """Its file's number goes before its title's, which is often copied from another record."""
    path = PurePosixPath(file)
    name = path.parent.name if path.stem.lower() in ("readme", "index") else path.stem
    titled = references.record_in(title)
    if not (record := references.record_in(name) or titled):
        return ""
    in_folder = re.search(r"(?<![a-z])(rf[cd]|[kp]ep)s?(?![a-z])", str(path.parent).lower())
    series = record.rpartition(" ")[0] or titled.rpartition(" ")[0] or (in_folder[1] if in_folder else "adr")
    return f"{series} {record.rpartition(' ')[2]}"


def status_lines(outline: Outline) -> list[str]:
    """What stands under or after the word `Status`."""
    lines = [each.words for each in outline.fields if STATUS.fullmatch(each.name)]
    sections = list(outline.sections(STATUS, top=True))
    lines += (line for section in sections for line in _lines_under(section))
    if not lines and outline.has(DECISION):
        lines = _lines_further_down(outline)
    near = [*outline.header, *(block for section in sections for block in section)]
    lines += (badge[1].replace("_", " ") for each in near for badge in _BADGE.finditer(each.source))
    if any(map(_lists_choices, lines)):
        marked = [found[1] or found[2] for each in near for found in _MARKED_CHOICE.finditer(each.source)]
        lines = [marked[0] if marked and _lists_choices(line) else line for line in lines]
    return [relations.reworded(" ".join(line[:2000].split())) for line in lines]


def _lines_under(section: list[Block]) -> list[str]:
    # A line break inside a sentence is only wrapping.
    lines = [
        line
        for block in section[1:]
        for line in re.split(r"(?<!\bby)\n(?![a-z\1]|ADR)", block.words.replace(CELL, "; "))
    ]
    fields = [field_in(line) for line in lines]
    explained = [each for each in fields if each and each.words and not re.search(r"\d", each.words)]
    if len({status for each in explained for status in _stated_in(each.name, is_record=True)}) > 2:
        return []  # `Pending: not paid yet`, and so on: the states of something else
    return [
        found.words if found and STATUS.fullmatch(found.name) else line
        for line, found in zip(lines, fields, strict=True)
    ]


def _lines_further_down(outline: Outline) -> list[str]:
    """A record's one status may be anywhere, except among the options that it weighs."""
    others = {id(block) for section in outline.sections(_OPTIONS) for block in section}
    found = [_lines_under(each) for each in outline.sections(STATUS) if id(each[0]) not in others]
    for block in outline.blocks:
        if id(block) not in others and re.search("status|状态", block.source, re.IGNORECASE):
            lines = block.words.replace(CELL, ": ").splitlines()
            found += ([labelled[1]] for line in lines if (labelled := _LABELLED.search(line)))
    return found[0] if len(found) == 1 else []


def _lists_choices(line: str) -> bool:
    """As a template does."""
    return line.count("|") > 1 and "proposed" in line.lower() and "accepted" in line.lower()


def declared_relations(outline: Outline, lines: list[str]) -> Iterator[pb.PageReference]:
    for line in lines:
        yield from relations.stated_relations(line)
    named = [(each.name, each.words) for each in outline.fields if RELATION.fullmatch(each.name)]
    for heading, *blocks in outline.sections(RELATION):
        if not heading.text.lower().startswith(("update", "extend")):
            named += ((heading.text, block.words) for block in blocks)
    for name, words in named:
        verb = relations.reworded(re.sub(r"(?<=ed)by$", " by", name))
        for found in relations.stated_relations(f"{verb} {words}"):
            # `Updated by: Ana` names no page.
            if not (found.title and name.startswith(("update", "amended", "extend"))) or LINK.search(words):
                yield found


def status_of(outline: Outline, title: str, lines: list[str], *, is_record: bool) -> pb.PageStatus.ValueType:
    said = set(_stated_in("\n".join(lines), is_record))
    if is_record and lines and not said:  # whatever follows the first word: `Proposed last week`
        said = set(_stated_in(plain(lines[0]).partition(" ")[0], is_record))
    if not is_record and len(said) > 1 and pb.PAGE_STATUS_SUPERSEDED not in said:
        said = set()  # it explains the states of something
    # Outside a field of its own, only a plain notice counts: `This page is deprecated`, `[Superseded]`.
    notices = [found[found.lastindex or 0] for found in _IN_A_TITLE.finditer(title)]
    for block in outline.header:
        # The first line of an admonition is its title.
        text = re.sub(r'\A(!!! \w+ ".*")\n', r"\1. ", block.words[:2000])
        for sentence in sentences(text) * (not block.table and not block.is_item):
            words = plain(relations.reworded(sentence)).casefold()
            preamble = _PREAMBLE.match(words)
            is_alone = block.is_quoted or len(words) < 20 or re.match(r"!!!|\W*super[sc]eded", words)
            if preamble and (
                preamble["subject"] or (is_alone and not field_in(words) and not 0 < block.level < 7)
            ):
                notices.append(_CLAUSE.split(sentence)[0])
    noticed = {status for each in notices for status in _stated_in(relations.reworded(each), is_record)}
    if not is_record:
        noticed -= {pb.PAGE_STATUS_ACCEPTED, pb.PAGE_STATUS_REJECTED}
    said |= noticed
    if pb.PAGE_STATUS_PARTLY_SUPERSEDED in said and said.isdisjoint([pb.PAGE_STATUS_REJECTED]):
        said.discard(pb.PAGE_STATUS_SUPERSEDED)
    if not is_record and not lines:
        said.discard(pb.PAGE_STATUS_PROPOSED)
    return max(said, key=list(_WORDS).index, default=pb.PAGE_STATUS_UNSPECIFIED)


def _stated_in(lines: str, is_record: bool) -> Iterator[pb.PageStatus.ValueType]:
    is_open = False
    for clause in (each.strip() for line in lines.splitlines() for each in _clauses(line)):
        start = preamble.end() if (preamble := _PREAMBLE.match(clause)) else 0
        status = next((status for status, words in _STATED.items() if words.match(clause, start)), None)
        if not status and is_record and _STATED_UNDECIDED.match(clause, start):
            status = pb.PAGE_STATUS_PROPOSED
        is_open |= status == pb.PAGE_STATUS_PROPOSED
        is_aside = is_open and _AN_ASIDE.fullmatch(clause)
        if status and not (status == pb.PAGE_STATUS_ACCEPTED and is_aside):
            yield status


def _clauses(line: str) -> list[str]:
    line = _EMOJI_NAME.sub("", plain(LINK.sub(_label_if_status, line))).casefold().replace("`", "")
    if line.startswith(("[ ]", "☐")):
        return []
    if line.startswith("{") or _lists_choices(line):
        return ["proposed"]
    line = _OF_THE_OTHER.sub(r"\1", line.replace("_", " "))
    # Without a field that was left empty.
    field = re.search(r"\w+ by ?[:：](.*)", line)
    return _CLAUSE.split(line[: field.start()] if field and relations.NOTHING.fullmatch(field[1]) else line)


def _label_if_status(link: re.Match[str]) -> str:
    """Another record's title may have any word."""
    return link[2] if len(link[2].split()) == 1 else "page"
