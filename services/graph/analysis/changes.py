"""Says which of the things that can be consulted differ between two snapshots."""

from teamlore.code_files import language_of
from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.facts import Expression
from teamlore.services.graph.analysis.index import (
    BASE_NAME,
    CALLERS,
    FILE,
    METHOD,
    SPACE,
    TOP_LEVEL,
    Index,
    base_name,
)
from teamlore.services.graph.analysis.memory import key_of
from teamlore.services.graph.languages import language_named


def changed_keys(old: Index, new: Index, changed: list[str]) -> set[int]:
    """`changed` are the paths that were added, edited or removed."""
    keys: set[int] = set()
    paths = old.stored.keys() ^ new.stored.keys()
    for path in (paths | (old.folders ^ new.folders)) if paths else ():
        keys |= {key_of(FILE, path), key_of(BASE_NAME, base_name(path))}
    for path in changed:
        language = language_named(language_of(path))
        if language is None:
            continue
        shapes: dict[Expression, int] = {}
        before, after = _declared(old, path, shapes), _declared(new, path, shapes)
        space = language.space_of(path) if language.space_of else None
        for name in before.keys() | after.keys():
            if before.get(name) != after.get(name):
                keys.add(key_of(path, name))
                if space is not None:
                    keys.add(key_of(SPACE + space, name))
        keys.update(
            key_of(place, name) for name in before.keys() ^ after.keys() for place in (TOP_LEVEL, CALLERS)
        )
        if language.paths:  # where a wildcard may import from inside a file
            keys.update(key_of(TOP_LEVEL, name.rpartition(".")[2]) for name in before.keys() ^ after.keys())
        methods = [set(index.stored[path].methods if path in index.stored else ()) for index in (old, new)]
        keys.update(key_of(METHOD, name.rpartition(".")[2]) for name in methods[0] ^ methods[1])
    return keys


def _declared(index: Index, path: str, shapes: dict[Expression, int]) -> dict[str, list[object]]:
    """A file's declarations, with each expression numbered by its shape and not by its place in the file."""
    if path not in index.stored:
        return {}
    unit = index.unit(path)
    numbers = [facts.UNKNOWN]
    for operation, operand, text, operands in unit.expressions[1:]:
        shape = (operation, numbers[operand], text, tuple([numbers[other] for other in operands]))
        numbers.append(shapes.setdefault(shape, len(shapes) + 1))
    return {
        name: [
            (
                (each.kind, each.id, each.flags, each.generics, numbers[each.type]),
                [numbers[value] for value in each.values],
                [numbers[base] for base in each.bases],
                [(p.name, numbers[p.type], p.optional, p.variadic) for p in each.parameters],
            )
            for each in declarations
        ]
        for name, declarations in unit.declarations.items()
    }
