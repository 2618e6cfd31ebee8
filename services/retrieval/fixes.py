"""Finds known fixes: the notes, pages and skills that quote an error of a tool's output."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from teamlore import telemetry
from teamlore.failures.lines import error_lines, first_and_last
from teamlore.failures.quotes import Failure
from teamlore.failures.signatures import Sort, Word
from teamlore.failures.vocabulary import is_label
from teamlore.services.retrieval.excerpts import all_excerpts
from teamlore.services.retrieval.finder import Load, Weigh
from teamlore.services.retrieval.index.base import Filter, Rows, Searchable, join_rows
from teamlore.services.retrieval.items import whole
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.passages import STATEMENTS, heading_path
from teamlore.terms import is_minor, terms
from teamlore.v1.asset_pb2 import KIND_ATOM, Asset
from teamlore.v1.retrieval_pb2 import GROUND_FAILED_PATH
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_FAILED_PATH

_MOST_ERRORS = 32  # of all the outputs
_CANDIDATES, _MOST_FIXES, _MOST_FAILED_PATHS = 24, 3, 2  # for each error
_CONTRACTED = frozenset(["cannot", "could", "does", "is", "not"])  # a note may have "can't"
_NAME_WEIGHT = 5.0  # so that among many notes on missing modules, the one on this module leads
_INLINE_CHARACTERS = 20_000  # which are read sooner than a thread is reached
_MOST_FOLLOWING, _REMEDY_WITHIN = 2, 8  # passages after the quotation
_SYMPTOM = re.compile(r"symptom|problem|error|issue|summary|meaning|症状|现象|问题|报错", re.IGNORECASE)
_REMEDY = re.compile(
    r"\W*(?:the |how to )?(?:fix(?:es)?\b|solution|resol|remed|workaround|mitigat|what to do|steps)"
    r"|解决|处理|修复",
    re.IGNORECASE,
)

Fixes = list[list[list[Match]]]  # for each error its fixes and then its failed paths, each as passages


class _Quoting(NamedTuple):
    merit: float
    version_id: int
    start: int  # of the quotation


async def failures_in(outputs: Sequence[str]) -> list[Failure]:
    def read() -> list[Failure]:
        lines = (line for output in outputs for line in error_lines(output))
        return [Failure(line) for line in first_and_last(lines, _MOST_ERRORS)]

    return read() if sum(map(len, outputs)) < _INLINE_CHARACTERS else await asyncio.to_thread(read)


async def find_fixes(
    index: Searchable, failures: Sequence[Failure], where: Filter, load: Load, weigh: Weigh
) -> Fixes:
    where = replace(where, kinds=(where.kinds or STATEMENTS) & STATEMENTS)  # a turn has only seen the error
    if not where.kinds:
        return []
    with telemetry.stage("keyword"):
        found = await asyncio.gather(*(_candidates(index, failure, where) for failure in failures))
    if not (version_ids := {key for rows in found for key in rows["version_id"].tolist()}):
        return []
    with telemetry.stage("verify"):
        assets = await load(list(version_ids))
    weights = {key: weigh(asset) for key, asset in assets.items()}

    def fixes_for(failure: Failure, rows: Rows) -> list[list[Match]]:
        best: dict[int, _Quoting] = {}
        for key, start, end, headings in rows[["version_id", "start", "end", "headings"]].tolist():
            if weights.get(key) and (quoting := _quoting(failure, assets[key], start, end, headings)):
                best[key] = max(
                    best.get(key, _Quoting(0, key, 0)), _Quoting(quoting[0] * weights[key], key, quoting[1])
                )
        found = sorted(best.values(), reverse=True)
        failed = [one for one in found if assets[one.version_id].statement.type == STATEMENT_TYPE_FAILED_PATH]
        ordered = [one for one in found if one not in failed]
        # What is for one branch stays, or another branch's fix could be left to stand as the only one.
        kept = [
            *ordered[:_MOST_FIXES],
            *(one for one in ordered[_MOST_FIXES:] if assets[one.version_id].scope.branches),
        ]
        return [
            *(_with_remedy(whole(assets[one.version_id], one.version_id), one.start) for one in kept),
            *(
                [replace(whole(assets[one.version_id], one.version_id), ground=GROUND_FAILED_PATH)]
                for one in failed[:_MOST_FAILED_PATHS]
            ),
        ]

    return await asyncio.to_thread(lambda: list(map(fixes_for, failures, found)))


def in_turns(fixes: Fixes) -> list[Match]:
    """Each error has its best fix in before any has a second."""
    matches = (match for group in zip_longest(*fixes, fillvalue=[]) for fix in group for match in fix)
    return list({(match.version_id, match.start): match for match in matches}.values())


async def _candidates(index: Searchable, failure: Failure, where: Filter) -> Rows:
    """The passages that hold all the words of some telling part of the error, in any order."""
    words = failure.words
    cores = set(map(_sure_terms, failure.cores())) - {frozenset()}
    cores = {core for core in cores if not any(other < core for other in cores)}
    weights = {term: 1.0 for word in words for term in terms(word.spelling) if not is_minor(term)}
    for name in (word for word in words if word.sort != Sort.PLAIN):
        weights |= dict.fromkeys(sorted(terms(name.spelling), key=len)[-1:], _NAME_WEIGHT)
    rows = (await index.by_keywords(weights if cores else {}, where, _CANDIDATES, cores)).rows
    if len(rows) < _CANDIDATES:
        return rows
    # Short texts outscore long ones. In a crowd, pages and whole quotations get places of their own.
    message = [word for word in words if not is_label(word.text)] or words
    searches = [(where, {held}) for held in {_sure_terms(words), _sure_terms(message)} if held]
    if pages := where.kinds - {KIND_ATOM}:
        searches.append((replace(where, kinds=pages), cores))
    more = await asyncio.gather(
        *(index.by_keywords(weights, one, _CANDIDATES, held) for one, held in searches)
    )
    found = join_rows(rows, *(hits.rows for hits in more))
    return found.take(np.unique(found["version_id"] << 20 | found["number"], return_index=True)[1])


def _sure_terms(words: Sequence[Word]) -> frozenset[str]:
    """For each word, a term that any text with that word is indexed under."""
    spellings = (word.text if word.text.isalpha() else word.spelling for word in words)
    return frozenset(term for each in spellings if each not in _CONTRACTED for term in terms(each)[:1])


def _quoting(
    failure: Failure, asset: Asset, start: int, end: int, headings: Sequence[int]
) -> tuple[float, int] | None:
    """How much of the error a passage or its headings quote, and where."""
    above = "\n\n".join([asset.title, *heading_path(asset.text, [at for at in headings if at >= 0]), ""])
    quote = failure.quoted_in(above + asset.text[start:end])
    return (quote.share, start + max(quote.start - len(above), 0)) if quote else None


def _with_remedy(page: Match, at: int) -> list[Match]:
    """The passage that quotes the error, and what follows it in its section or in one on the remedy."""
    passages = all_excerpts(page)
    place = max((place for place, each in enumerate(passages) if each.start <= at), default=0)
    own, later = passages[place], passages[place + 1 : place + 1 + _REMEDY_WITHIN]
    under = [each for each in later if f"{each.section} > ".startswith(f"{own.section} > ")]
    parent, _, heading = own.section.rpartition(" > ")
    beside = [each for each in later if each.section.rpartition(" > ")[0] == parent]
    near = under + beside if _SYMPTOM.match(heading) or not heading else under
    remedy = [each for each in near if _REMEDY.match(each.section.rpartition(" > ")[2])]
    following = [each for each in remedy if each.section == remedy[0].section]
    return [
        own,
        *(following or [each for each in under if each.section == under[0].section])[:_MOST_FOLLOWING],
    ]
