"""Takes echoes out of a history's replies, as they are taken out of live ones."""

from collections import deque
from dataclasses import dataclass, field

from teamlore.services.ingest.echoes import Echoes
from teamlore.v1.asset_pb2 import TURN_ROLE_USER
from teamlore.v1.catalog_pb2 import Draft

# These bound the memory that a long file takes.
_MOST_SESSIONS = 32
_MOST_TEXTS = 200


@dataclass
class _Session:
    echoes: Echoes = field(default_factory=lambda: Echoes(()))
    texts: deque[str] = field(default_factory=lambda: deque(maxlen=_MOST_TEXTS))
    count: int = 0

    def add(self, text: str) -> None:
        self.texts.append(text)
        self.count += 1
        if self.count % _MOST_TEXTS:
            self.echoes.add([text])
        else:
            self.echoes = Echoes(self.texts)


class ImportedEchoes:
    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}
        self._prompt = ""

    def take_recalled(self, draft: Draft) -> None:
        """Call it for every turn, in order. Recalled memory is not stored."""
        if draft.recalled:
            name = draft.asset.turn.session
            session = self._sessions[name] = (
                self._sessions.pop(name) if name in self._sessions else _Session()
            )
            for text in draft.recalled:
                session.add(text)
            draft.ClearField("recalled")
            if len(self._sessions) > _MOST_SESSIONS:
                del self._sessions[next(iter(self._sessions))]

    def says_more(self, draft: Draft) -> bool:
        """Whether anything is left of a clean draft."""
        turn = draft.asset
        if turn.turn.role == TURN_ROLE_USER:
            self._prompt = turn.text
        elif session := self._sessions.get(turn.turn.session):
            turn.text = session.echoes.removed_from(turn.text, self._prompt)
            return bool(turn.text or turn.turn.tool_calls)
        return True
