"""Links a repository's files, resolving again only those that a change can reach."""

from collections.abc import Mapping
from typing import NamedTuple

from teamlore.services.graph.analysis.changes import changed_keys
from teamlore.services.graph.analysis.edges import Edges
from teamlore.services.graph.analysis.index import Index, decode_facts
from teamlore.services.graph.analysis.interpreter import deep_recursion
from teamlore.services.graph.analysis.memory import touches
from teamlore.services.graph.model import Links


class Previous(NamedTuple):
    """An earlier snapshot, made by the same VERSION."""

    facts: Mapping[str, bytes]
    manifests: Mapping[str, str]
    links: Mapping[str, Links]


def link(
    facts: Mapping[str, bytes], manifests: Mapping[str, str], previous: Previous | None = None
) -> dict[str, Links]:
    """The edges of every file. `previous` saves time, and never changes the result."""
    index = Index({path: decode_facts(stored) for path, stored in facts.items()}, manifests)
    kept = _still_valid(index, facts, previous) if previous else {}
    edges = Edges(index)
    with deep_recursion():
        links = {
            path: kept.get(path) or (edges.of(path) if index.is_unit(path) else Links(b"", b""))
            for path in sorted(facts)
        }
        index.release()
    return links


def _still_valid(index: Index, facts: Mapping[str, bytes], previous: Previous) -> dict[str, Links]:
    same = {path for path, stored in previous.facts.items() if facts.get(path) == stored}
    earlier = {
        path: index.stored[path] if path in same else decode_facts(previous.facts[path])
        for path in previous.facts
    }
    old = Index(earlier, previous.manifests)
    keys = changed_keys(old, index, list((facts.keys() | earlier.keys()) - same))
    return {
        path: links
        for family, paths in index.families.items()
        if old.imports.get(family) == index.imports[family]
        for path in paths
        if path in same
        and (links := previous.links.get(path))
        and not (keys and touches(links.consulted, keys))
    }
