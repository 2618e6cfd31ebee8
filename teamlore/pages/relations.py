"""Reads what a page says it does to others: supersedes, amends, or the reverse."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from teamlore.pages.blocks import LINK, Block, plain, sentences
from teamlore.pages.references import (
    LONGEST,
    NAMED_RECORD,
    NUMBER,
    RECORD,
    SERIES,
    URL,
    linked,
    record_in,
    record_of,
)
from teamlore.v1 import page_pb2 as pb

_FILE = r"(?P<file>[\w./-]{1,300}\.(?:md|markdown|mdx|rst|html|adoc|txt))\b"
_TARGET = re.compile(
    rf"{LINK.pattern}|(?<![\w./-]){_FILE}|(?<![a-z\d.-])(?P<named>{RECORD})?{NUMBER}",
    re.IGNORECASE | re.ASCII,
)
NOTHING = re.compile(
    r"\W*(?:(?:none|nothing|not)(?: \w+){0,2}|n/?a|nil|null|no|false|tbd|todo|无|暂无)?\W*|[{<\[].*",
    re.IGNORECASE,
)

_PARTLY = r"part(?:ly|ially)|in part|部分"
_VERB = re.compile(
    rf"\b(?P<partly>(?:{_PARTLY})[ -]?)?(?:"
    r"(?P<passive>super[sc]eded|replaced|obsoleted|deprecated|amended|updated|modified|extended|clarified)"
    rf"(?: (?:{_PARTLY}))?(?: (?:on |in )?[\d-]{{4,10}},?)?[ -](?:by|in favou?r of)"
    r"|(?P<active>super[sc]edes?|replaces?|obsoletes|deprecates|amends?|updates|modifies|extends|clarifies)"
    r")\b:?",
    re.IGNORECASE,
)
_OF_DECISIONS = re.compile(r"super[sc]ed|obsolet|amend", re.IGNORECASE)
_AMENDING = ("amend", "updat", "modif", "exten", "clari")
_HINT = re.compile(
    r"super[sc]ed|replac|obsolet|deprecat|amend|updat|modifi|extend|clarifi|[取替]代|代替|修[订正]", re.I
)
_ITSELF = (
    r"(?:this|the present)(?: (?:architecture )?(?:adr|rfc|decision|record|document|page|proposal|design"
    r"|one)){0,2}|it"
    r"|本(?:决策|文档?|记录|方案|提案|adr)?(?:记录)?|此(?:决策|文档|记录|方案|adr)|该(?:决策|文档|方案|adr)"
)
_AUXILIARY = (
    r"(?: ?\b(?:is|are|was|were|has|have|been|now|also|hereby|therefore|thus|since|later|both|\w+ly)\b)*"
)
_LEAD = r"\W*(?:!?(?:note|warning|important|update|status|注意|状态)\b[^:：\]\n]{0,15}[:：\]]\W*)?"
_BY_ITSELF = re.compile(rf"{_LEAD}(?:(?P<itself>{_ITSELF})(?: will)?{_AUXILIARY})?\W*", re.IGNORECASE)
_BY_A_PART = re.compile(
    rf"{_LEAD}(?:these|this|the (?:above|following|section|rest)|parts? of this|some of this|本节"
    r"|以[上下]|上述)"
    rf"(?:(?!\b(?:not|never|be|if|may|might|could|would)\b).){{0,80}}",
    re.IGNORECASE,
)
_WHOLE = re.compile(
    r"\W*(?:(?:the|our|an?|earlier|previous|older?|original|newer|decisions?|records?|made|taken|recorded|"
    r"described|in|of|from|both|entirely|fully|all|see|approach|design|\d+)\b\W*)*",
    re.IGNORECASE,
)
_LIST_GOES_ON = re.compile(r"(?:\s*\([^()]{0,80}\))?(?:[\s,，、&+/]|\band\b|[和与及])*", re.IGNORECASE)
_ONLY_A_PART = re.compile(
    rf"[^.;]{{0,60}}?(?:\b(?:{_PARTLY}|only|except|with respect to)\b|部分|仅)", re.IGNORECASE
)
_A_PLACE_IN_IT = re.compile(
    r"['’]s\b|[ ,(]*(?:§|[A-Z]\d|(?i:sections?|items?|points?|clauses?|decisions? \d|for|regarding|where"
    r"|as to)\b)"
    r"| ?(?:中?的|第)"
)
_CLAUSE_END = re.compile(
    r"[;,(（；，。→—–]|\. | - |->|\b(?:but|then|later)\b|:|\band(?= (?:is |was |now )*$)"
)
_A_STATUS = re.compile(
    r"(?:[\W\d]|accepted|approved|deprecated|obsolete|rejected|withdrawn|retired|and|now|on|is|was"
    r"|has been|已\w\w)*",
    re.IGNORECASE,
)
_DENIED = re.compile(r"\b(?:not|be|never)\W*$", re.IGNORECASE)
_OF_THIS_ONE = re.compile(
    rf"(?P<other>{LINK.pattern}|\b(?:{SERIES})[- ]?\d{{1,6}}) (?P<partly>(?:{_PARTLY}) )?"
    r"(?P<verb>supersede|replace|amend)s this(?: adr| rfc| decision| record| one)?(?=[.,;]|$)",
    re.IGNORECASE,
)
_CHINESE_VERB = r"(?P<partly>部分)?(?:(?P<whole>取代|替代|代替)|修订|修正)"
_CHINESE_PASSIVE = re.compile(
    rf"(?:现?已经?)?(?P<lead>部分)?已?[被由](?P<by>[^。；被由]{{0,300}}?)所?{_CHINESE_VERB}"
)
_CHINESE_ACTIVE = re.compile(rf"(?<![不未])将?{_CHINESE_VERB}了?")
_RELATIONS = {  # by whether it is passive
    "whole": (pb.PAGE_RELATION_SUPERSEDES, pb.PAGE_RELATION_SUPERSEDED_BY),
    "part": (pb.PAGE_RELATION_PARTLY_SUPERSEDES, pb.PAGE_RELATION_PARTLY_SUPERSEDED_BY),
    "amend": (pb.PAGE_RELATION_AMENDS, pb.PAGE_RELATION_AMENDED_BY),
}


def reworded(words: str) -> str:
    """Chinese, and `ADR 9 supersedes this`, in the forms that the one grammar reads."""

    def partly(found: re.Match[str]) -> str:
        return "partly " * bool(found["partly"] or found.groupdict().get("lead"))

    def passive(found: re.Match[str]) -> str:
        return f" {partly(found)}{'superseded' if found['whole'] else 'amended'} by {found['by']} "

    def active(found: re.Match[str]) -> str:
        return f" {partly(found)}{'supersedes' if found['whole'] else 'amends'} "

    def turned(found: re.Match[str]) -> str:
        return f"{partly(found)}{found['verb'].lower().rstrip('e')}ed by {found['other']}"

    words = _OF_THIS_ONE.sub(turned, words)
    if words.isascii():
        return words
    words = re.sub(r"已(部分)?(取代|替代)", r"被\1\2", words) if "被" not in words else words
    # A link's label may have these verbs too.
    words = LINK.sub(lambda link: f"\1{link[1]}\2{re.sub('[取替代修被由]', '', link[2])}\3", words)
    return _CHINESE_ACTIVE.sub(active, _CHINESE_PASSIVE.sub(passive, words))


def relations_in(block: Block, *, is_record: bool, in_header: bool) -> Iterator[pb.PageReference]:
    """Those that its sentences state of the page itself, or in a record of a part of it."""
    if not _HINT.search(block.source) or block.table:
        return
    lines = re.sub(r"\n(?=[A-Z][\w -]{1,20}:|Super|Amend)", ". ", block.words)
    for place, written in enumerate(sentences(lines)):
        sentence = reworded(" ".join(written[:LONGEST].split()))
        if not (verb := _VERB.search(sentence)):
            continue
        subject, rest = sentence[: verb.start()], sentence[verb.start() :]
        is_sure = bool(_OF_DECISIONS.search(verb[0]))
        if itself := _BY_ITSELF.fullmatch(subject):
            is_named = bool(itself["itself"]) and itself["itself"].lower() not in ("it", "this")
            is_sure |= is_named and "replac" in verb[0].lower()
            # In running text, `It was superseded` is as often about a record that was just named.
            is_vague = bool(verb["passive"] and (itself["itself"] or place))
            is_banner = in_header and not block.is_item and not (is_vague and place)
            if not (is_named or is_banner or (is_record and not is_vague)):
                continue
        elif is_record and verb["passive"] and _is_a_part(subject, in_header):
            rest = f"partly {sentence[verb.start('passive') :]}"
        else:
            continue
        # What replaces a tool or updates a file is no decision.
        found = stated_relations(rest, in_field=False)
        yield from (each for each in found if is_sure or (is_record and each.record))


def _is_a_part(subject: str, in_header: bool) -> bool:
    is_label = in_header and subject.rstrip().endswith((":", "："))
    return bool(is_label or _BY_A_PART.fullmatch(subject)) and not _TARGET.search(subject)


def stated_relations(words: str, *, in_field: bool = True) -> Iterator[pb.PageReference]:
    """Every verb in these words is about the page. In a field, a bare number or title names a page too."""
    words = words[: LONGEST * 4]
    labels = [link.span() for link in LINK.finditer(words)]
    verbs = [verb for verb in _VERB.finditer(words) if not any(a < verb.start() < b for a, b in labels)]
    for verb, following in zip(verbs, [*verbs[1:], None], strict=False):
        subject = _CLAUSE_END.split(words[max(verb.start() - 200, 0) : verb.start()])[-1]
        is_its_own = _BY_ITSELF.fullmatch(subject) or _A_STATUS.fullmatch(subject)
        if _DENIED.search(subject) or (verb["passive"] and NAMED_RECORD.search(subject)):
            continue
        rest = words[verb.end() : following.start() if following else None]
        targets, before, after = _targets_in(rest, in_field)
        is_partial = bool(re.search(_PARTLY, verb[0], re.IGNORECASE) or _ONLY_A_PART.match(after))
        if verb["active"]:
            is_partial = is_partial or not _WHOLE.fullmatch(before) or bool(_A_PLACE_IN_IT.match(after))
        else:
            is_partial = is_partial or not is_its_own  # `Accepted; the second item superseded by 9`
        is_amending = (verb["passive"] or verb["active"]).lower().startswith(_AMENDING)
        relation = _RELATIONS["amend" if is_amending else "part" if is_partial else "whole"]
        for target in targets:
            target.relation = relation[bool(verb["passive"])]
            yield target


def _targets_in(words: str, in_field: bool) -> tuple[list[pb.PageReference], str, str]:
    """The list of pages that these words begin with, and the words before and after it."""
    targets: list[pb.PageReference] = []
    start = end = 0
    for found in _TARGET.finditer(words):
        between = words[end : found.start()]
        is_bare = found["number"] and not found["named"] and not found["number"].startswith("0")
        if not (_LIST_GOES_ON.fullmatch(between) if targets else len(between) < 80):
            break
        if is_bare and not (targets or (in_field and _WHOLE.fullmatch(between))):
            continue
        if target := _target(found):
            start, end = start if targets else found.start(), found.end()
            targets.append(target)
    if not targets and in_field and not NOTHING.fullmatch(title := plain(words).strip(" .。:：\"'“”《》")):
        return [pb.PageReference(title=title[:200])], "", ""
    return targets, words[:start], words[end:]


def _target(found: re.Match[str]) -> pb.PageReference | None:
    if found["number"]:
        return pb.PageReference(record=record_of(found))
    if found["file"]:
        return pb.PageReference(path=found["file"], record=record_in(posixpath.basename(found["file"])))
    target = linked(found[1])
    if not target:  # its address on the web, from which only a file beside this one can be told
        name = posixpath.basename(re.split(r"[#?]", found[1])[0].rstrip("/"))
        if URL.match(found[1]):
            return pb.PageReference(path=unquote(name)[:LONGEST]) if name else None
        target = pb.PageReference()
    if "/" not in target.path.removeprefix("./"):  # the file may have been renamed since
        target.record = record_in(target.path.removeprefix("./") or target.title) or record_in(found[2])
    return target if target.ByteSize() else None
