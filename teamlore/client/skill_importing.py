"""The part of importing a folder that takes its Skills."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from teamlore.client.requests import Storing
from teamlore.client.skill_folders import SkillFolder, find_skills, is_plain_document, read_skill
from teamlore.client.skills import import_request
from teamlore.client.uploads import as_text
from teamlore.errors import TeamloreError
from teamlore.messages import word_for
from teamlore.skills import header_of
from teamlore.v1.asset_pb2 import STATE_ACTIVE, STATE_CANDIDATE, State
from teamlore.v1.catalog_pb2 import Outcome
from teamlore.v1.ingest_pb2 import ImportFileResponse, Problem

if TYPE_CHECKING:
    from teamlore.client.synchronous import Client

_OF_ONE_SKILL = ("INVALID_ARGUMENT", "TOO_LARGE", "WRONG_STATE", "ALREADY_EXISTS")
_NO_SKILL = "it has no front matter, so it is read as a document and not as a Skill"


class SkillImport:
    def __init__(self, client: "Client", options: Storing) -> None:
        self._client, self._options = client, options
        self._sent: dict[str, SkillFolder] = {}  # by name
        self._taken: set[Path] = set()
        self.replies: dict[Path, ImportFileResponse] = {}

    def send(self, sources: Sequence[Path]) -> None:
        for path in dict.fromkeys(each for source in sources for each in find_skills(source)):
            if is_plain_document(path):
                self.replies[path] = ImportFileResponse(problems=[Problem(message=_NO_SKILL)])
                continue
            self._taken.add(path)
            try:
                if path.is_symlink() and path not in sources:
                    raise OSError("it is a link; import the Skill that it leads to")
                self.replies[path] = self._send(read_skill(path))
            except OSError as error:
                self._refuse(path, f"{error.filename}: {error.strerror}" if error.filename else str(error))
            except TeamloreError as error:
                if error.reason not in _OF_ONE_SKILL:
                    raise
                self._refuse(path, error.message)

    def has(self, file: Path) -> bool:
        """Whether it belongs to a Skill, even to one that was refused."""
        return not self._taken.isdisjoint([file, *file.parents])

    def _send(self, folder: SkillFolder) -> ImportFileResponse:
        name = header_of(folder.text).name
        first = self._sent.setdefault(name, folder)
        has_same_files = folder.is_alone or first.is_alone or first.resources == folder.resources
        if first.text != folder.text or not has_same_files:
            raise TeamloreError("ALREADY_EXISTS", f"another Skill of this import is named {name}; rename one")
        stored = self._client.collection.ImportSkill(import_request(folder, self._options))
        skill, reply = stored.skill, ImportFileResponse(format="skill", redactions=stored.redactions)
        setattr(reply, word_for(Outcome, stored.outcome), 1)
        reply.candidates = int(bool(skill.review_reason or skill.pending_version))
        if skill.state not in (STATE_ACTIVE, STATE_CANDIDATE):
            folder.remarks.append(f"{skill.id} stays {word_for(State, skill.state)}")
        reply.problems.extend(Problem(message=as_text(remark)) for remark in folder.remarks)
        return reply

    def _refuse(self, path: Path, reason: str) -> None:
        self.replies[path] = ImportFileResponse(skipped=1, problems=[Problem(message=as_text(reason))])
