"""Reads a page's text into its `page`."""

import re
from collections.abc import Iterator
from itertools import chain

from teamlore.messages import MAX_LIST_LENGTH
from teamlore.pages import decisions, incidents, references, relations
from teamlore.pages.blocks import Block, blocks_of, plain, sentences
from teamlore.pages.opening import clipped, opening_of
from teamlore.pages.outline import Outline
from teamlore.pages.showing import is_history
from teamlore.v1 import page_pb2 as pb
from teamlore.v1.asset_pb2 import Asset

_BY_WHOLE, _BY_PART = pb.PAGE_RELATION_SUPERSEDED_BY, pb.PAGE_RELATION_PARTLY_SUPERSEDED_BY
_PROPOSAL = re.compile(r"(?:the )?proposal|proposed (?:solution|design|change)|outcome|结论|方案")
_WEIGHS = re.compile(
    r"\b(?:options|alternatives|considered|discussed|evaluated)\b|[几两三]个方案|备选", re.IGNORECASE
)
_CHOOSES = re.compile(
    r"\b(?:decided(?! against| not)|chose|chosen|selected|opted|settled on|agreed|we will|we are going)\b"
    r"|决定|选择|采用",
    re.IGNORECASE,
)
_ABSTRACT = re.compile(r"summary|tl dr|tldr|abstract|摘要")
_NOT_A_PAGE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|zip|gz)$", re.IGNORECASE)


def read_page(asset: Asset) -> pb.Page:
    """From the text alone, so that an edit keeps it right and an export cannot forge it."""
    origin, title = asset.provenance.origin, asset.title
    file = origin.file.replace("\\", "/")
    outline = Outline(blocks_of(asset.text, is_markdown=origin.format != "text"), title)
    page = pb.Page(section_of=asset.page.section_of)
    is_record, declared = False, []
    if incidents.is_post_mortem(outline, title, " ".join([file, *asset.usage.tags])):
        page.cause, page.fix = incidents.cause_of(outline), incidents.fix_of(outline)
    elif not decisions.is_a_log(outline):
        is_record = decisions.is_record(outline, title, file)
        lines = decisions.status_lines(outline)
        page.status = decisions.status_of(outline, title, lines, is_record=is_record)
        declared = list(decisions.declared_relations(outline, lines))
        if is_record := is_record or bool(page.status or declared):
            page.record = decisions.record_of(title, file)
    related = list(declared)
    for place, block in enumerate(outline.blocks):
        in_header = place < len(outline.header)
        related += relations.relations_in(
            block, is_record=bool(page.status or page.record), in_header=in_header
        )
    stated = {each.relation for each in declared} & {_BY_WHOLE, _BY_PART}
    if page.status == pb.PAGE_STATUS_SUPERSEDED and stated == {_BY_PART}:  # `Superseded by 9 (ports only)`
        page.status = pb.PAGE_STATUS_PARTLY_SUPERSEDED
    page.status = _with_relations(page.status, {each.relation for each in related})
    if page.status == pb.PAGE_STATUS_PARTLY_SUPERSEDED:
        for each in related:
            if each.relation == _BY_WHOLE:
                each.relation = _BY_PART
    distinct = {each.SerializeToString(): each for each in chain(related, _links(asset, outline, is_record))}
    page.references.extend(list(distinct.values())[:MAX_LIST_LENGTH])
    page.summary = _summary(outline, is_record) or clipped(title)
    return page


def _with_relations(status: pb.PageStatus.ValueType, stated: set[int]) -> pb.PageStatus.ValueType:
    """To name a successor is to be superseded, whether or not the status was brought up to date."""
    is_whole = _BY_WHOLE in stated
    if is_whole and status != pb.PAGE_STATUS_PARTLY_SUPERSEDED:
        return pb.PAGE_STATUS_SUPERSEDED
    if _BY_PART in stated and not is_history(status):
        return pb.PAGE_STATUS_PARTLY_SUPERSEDED
    return status


def _links(asset: Asset, outline: Outline, is_record: bool) -> Iterator[pb.PageReference]:
    if asset.page.section_of:
        yield pb.PageReference(relation=pb.PAGE_RELATION_SECTION_OF, id=asset.page.section_of)
    yield from (pb.PageReference(id=each.page) for each in asset.provenance.evidence if each.page)
    for block in outline.blocks:
        yield from (each for each in references.links_in(block) if not _NOT_A_PAGE.search(each.path))
        if is_record and not block.level:
            yield from references.mentions_in(block)


def _decision_in(section: list[Block]) -> str:
    """It may weigh the options before it says which was chosen."""
    opening = opening_of(section)
    first = next(iter(sentences(opening)), "").partition(":")[0]
    if _CHOOSES.search(first) or not _WEIGHS.search(first):
        return opening
    chosen = (at for at, block in enumerate(section) if not block.level and _CHOOSES.search(block.source))
    return opening_of(section[next(chosen, 0) :]) or opening


def _summary(outline: Outline, is_record: bool) -> str:
    if is_record:
        for name in (decisions.DECISION, _PROPOSAL):
            if found := next(filter(None, map(_decision_in, outline.sections(name))), ""):
                return found
        stated = (each.words for each in outline.fields if decisions.DECISION.fullmatch(each.name))
        if found := clipped(plain(next(stated, ""))):
            return found
    abstracts = map(opening_of, outline.sections(_ABSTRACT, top=True))
    return opening_of(outline.header) or next(filter(None, abstracts), "") or opening_of(list(outline.blocks))
