"""The source that bears most on a question, and how its parts call each other."""

import re
from collections import defaultdict
from itertools import chain, zip_longest

from teamlore.errors import invalid
from teamlore.labels import counted
from teamlore.services.graph.choosing import best_named
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.queries import answers
from teamlore.services.graph.queries.answers import DOUBTS, Entry, at_lines, clipped, described, numbered
from teamlore.services.graph.queries.describing import source_lines
from teamlore.services.graph.queries.query import Query, checked
from teamlore.services.graph.queries.searching import Found, find, first_of_each, most_used_first
from teamlore.services.graph.queries.walking import CALLS, GUESS
from teamlore.v1 import code_query_pb2 as pb
from teamlore.v1.code_pb2 import SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD

DEFAULT_FILES = DEFAULT_LIMIT = 12
MOST_SYMBOLS = 40
_OF_ONE_NAME = 3
_MOST_WORDS, _MOST_NAMES = 200, 30
_LOOKS_LIKE_CODE = re.compile(r"[_.:/`]|\w\(|[a-z][A-Z]|^[A-Z].*[a-z]")


async def explore_code(query: Query, request: pb.ExploreCodeRequest) -> pb.CodeAnswer:
    if request.max_files < 0:
        raise invalid("max_files must not be negative")
    found = await _relevant(query, checked(request.query, "a question or some names"))
    paths = list(dict.fromkeys(each.symbol.path for each in found))[: request.max_files or DEFAULT_FILES]
    found = [each for each in found if each.symbol.path in paths][:MOST_SYMBOLS]
    if not found:
        query.answer.note("Nothing matches.")
    chosen = {each.symbol.id: each.symbol for each in found}
    sources = await source_lines(query, list(chosen.values()))
    calls: dict[int, dict[tuple[int, int], list[int]]] = defaultdict(lambda: defaultdict(list))
    for edge in await query.walk().edges(list(chosen.values()), [CALLS]):
        if edge.target in chosen:
            calls[edge.source][edge.target, edge.certainty].append(edge.line)
    # No one symbol crowds out the others.
    share = query.answer.room // min(len(found) + 1, 3)

    def entry(each: Found) -> Entry:
        symbol = each.symbol
        hit = pb.CodeHit(symbol=answers.to_symbol(symbol), match=each.match)
        lines = [f"- {symbol.address} ({described(symbol)})"]
        for (target, certainty), at in sorted(calls[symbol.id].items(), key=lambda call: call[1]):
            hit.calls.append(answers.to_hit(chosen[target], CALLS, certainty, symbol, at[:100]))
            lines.append(f"    calls {chosen[target].address} at {at_lines(at)}{DOUBTS[certainty]}")
        shown = _start_of(query, symbol, sources[symbol.id], share)
        hit.source = "\n".join(shown)
        lines += [numbered(number, text) for number, text in enumerate(shown, symbol.start)]
        if rest := len(sources[symbol.id]) - len(shown):
            names = ", ".join(member.short_name for member in query.nesting.members(symbol))
            lines += [f"    members: {clipped(names, share // 3)}"] * bool(names)
            lines.append(f"# Cut: {counted(rest, 'more line')}. Ask for this node with its source.")
        return Entry("hits", hit, lines, f"In {symbol.path}")

    return query.answer.finish(found, entry, DEFAULT_LIMIT)


async def _relevant(query: Query, text: str) -> list[Found]:
    """What the text names, what links those, and then either their neighbours or what a search finds."""
    words = list(dict.fromkeys(text.replace(",", " ").split()))[:_MOST_WORDS]
    names = [word.strip("`'\"?!;").removesuffix(".").removesuffix("()").strip("()") for word in words]
    meant = {name: best_named(query.view.snapshot, name) for name in names}
    is_only_names = bool(meant) and all(meant.values())
    named = []
    for name in list(dict.fromkeys(name for name in names if meant[name]))[:_MOST_NAMES]:
        word = words[names.index(name)].rstrip(".?!:")
        is_first_word = name == names[0] and name.isalpha() and name.istitle()
        if is_only_names or (_LOOKS_LIKE_CODE.search(word) and not is_first_word):
            named.append((await most_used_first(query, meant[name], name))[:_OF_ONE_NAME])
    starts = [symbol for turn in zip_longest(*named) for symbol in turn if symbol]
    found = [Found(symbol, pb.CODE_MATCH_NAME) for symbol in starts]

    walk, symbols = query.walk(), query.view.snapshot.symbols
    callees = [edge.target for edge in await walk.edges(starts, [CALLS]) if edge.certainty > GUESS]
    inward = await walk.edges(starts, [CALLS], backwards=True)
    callers = dict.fromkeys(edge.source for edge in inward if edge.certainty > GUESS)
    found += [Found(symbols[each], pb.CODE_MATCH_UNSPECIFIED) for each in callees if each in callers]
    if not is_only_names:
        return first_of_each(found + await find(query, text))
    members = (member.id for symbol in starts for member in query.nesting.members(symbol))
    near = [symbols[each] for each in chain(members, callees, callers)]
    near.sort(key=lambda each: (each.is_test, each.kind not in (SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD)))
    return first_of_each(found + [Found(symbol, pb.CODE_MATCH_UNSPECIFIED) for symbol in near])


def _start_of(query: Query, symbol: Symbol, source: list[str], room: int) -> list[str]:
    """A class or file stops at its first function, which is an entry of its own if it matters."""
    if symbol.kind not in (SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD):
        starts = [
            each.start
            for each in query.nesting.with_members(symbol)
            if each.kind in (SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD) and each.path == symbol.path
        ]
        inside = [start for start in starts if start > symbol.start]
        source = source[: min(inside, default=symbol.end + 1) - symbol.start]
    shown = []
    for line in map(clipped, source):
        room -= len(line.encode()) + 7
        if room < 0:
            break
        shown.append(line)
    return shown
