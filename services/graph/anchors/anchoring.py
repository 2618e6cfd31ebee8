"""Decides which code an asset is about."""

import asyncio
import re
from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Row

from teamlore import ids
from teamlore.db.graphs import is_called
from teamlore.mentions import MAX_NAMES, code_names, is_compound
from teamlore.services.graph.anchors.mentions import Overriding, last_word, read_overriding, resolve
from teamlore.services.graph.anchors.rows import Anchor, Memory
from teamlore.services.graph.copies import Copies
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.asset_pb2 import STATE_RETRACTED

MAX_ANCHORS = 50  # of one asset on one branch
LONGEST_STATED = 2000  # room for the longest path, and a name

# Most repositories have these.
_USUAL = re.compile(
    r"(?:__\w+__|main|index|app|setup|conftest|settings|config|utils?|models|types|lib|mod)(?:\.\w{1,3}|\(\))?"
)
_SHORTEST_DISTINCTIVE = 5


class Naming:
    """The names of code in one asset, as far as they may mean code of this graph."""

    def __init__(self, graph: Row[Any], memory: Memory) -> None:
        self._memory = memory
        content = memory.content
        self._text = f"{content.title}\n{content.text}"
        stated = dict.fromkeys(each.symbol.strip() for each in content.provenance.evidence)
        self._stated = [name for name in stated if 0 < len(name) <= LONGEST_STATED][:MAX_NAMES]
        is_wanted = is_about(graph, memory) and memory.row.state != STATE_RETRACTED
        names = [*self._stated, *code_names(self._text)] if is_wanted else []
        self.mentions = {ids.derived_number(name): name for name in names}

    def words(self, instance_id: str) -> dict[int, int]:
        """By mention."""
        return {mention: word_of(instance_id, last_word(name)) for mention, name in self.mentions.items()}

    def anchors(self, snapshot: Snapshot, overriding: Overriding) -> list[Anchor]:
        row, content = self._memory
        found = resolve(snapshot, self.mentions.values(), self._text, overriding, self._stated)
        if not (content.scope.repository or self._is_distinctive(found)):
            return []
        named = [(name, family[0], 0) for name, family in found.items()]
        overrides = [(name, each, each.id) for name, family in found.items() for each in family[1:]]
        return [
            Anchor(
                row.number,
                ids.derived_number(name),
                row.confirmed_at,
                each.id,
                each.path,
                each.name,
                member=member,
            )
            for name, each, member in (named + overrides)[:MAX_ANCHORS]
        ]

    def _is_distinctive(self, names: Iterable[str]) -> bool:
        """A team has several repositories, and a note with no scope could be about any of them."""
        return any(
            name in self._stated or (not _USUAL.fullmatch(name) and _stands_out(name)) for name in names
        )


def is_about(graph: Row[Any], memory: Memory) -> bool:
    repository = memory.content.scope.repository
    return is_called(graph, repository) if repository else bool(memory.row.team_id == graph.team_id)


async def find_anchors(copies: Copies, snapshot: Snapshot, namings: Collection[Naming]) -> list[Anchor]:
    names = (name for each in namings for name in each.mentions.values())
    overriding = await read_overriding(copies, snapshot, names)
    return await asyncio.to_thread(
        lambda: [anchor for each in namings for anchor in each.anchors(snapshot, overriding)]
    )


def word_of(instance_id: str, word: str) -> int:
    return ids.derived_number(instance_id, word.lower())


def _stands_out(name: str) -> bool:
    word = name.removesuffix("()")
    return is_compound(word) or (len(word) >= _SHORTEST_DISTINCTIVE and (word != name or word[0].isupper()))
