"""Makes an import of a folder a sync: a page follows its file when that moves, and goes when it is gone."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from teamlore.client.checkouts import repository_around
from teamlore.client.moves import Phrases, pair_up, phrases_of
from teamlore.client.uploads import as_text, this_machine
from teamlore.errors import TeamloreError
from teamlore.v1 import wiki_pb2 as pb
from teamlore.v1.catalog_pb2 import GetAssetRequest

if TYPE_CHECKING:
    from teamlore.client.synchronous import Client

_BATCH = 200
_LARGEST_DOCUMENT = 2_000_000
_UNREAD = (".json", ".jsonl", ".pdf", ".docx")  # no documents, or none whose words can be read here
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


class Sync:
    """Call `begin` before the files are sent, and `finish` once they all are."""

    def __init__(self, client: "Client", sources: Iterable[Path]) -> None:
        self._client = client
        self._folders = [source.resolve() for source in sources if source.is_dir()]
        self._machine = this_machine()
        self._gone: list[pb.ImportedFile] = []
        self._moves: dict[str, str] = {}

    def begin(self, files: Iterable[Path]) -> None:
        known = self._known() if self._folders else []
        self._gone = [each for each in known if _is_gone(each)]
        if not self._gone:
            return
        paths = {each.path for each in known}
        new = {name: path for path in map(Path.resolve, files) if (name := as_text(str(path))) not in paths}
        names = {path.name for path in new.values()}
        # What is gone from elsewhere may have come here with its folder.
        candidates = [each for each in self._gone if self._folder_of(each) or _path_of(each).name in names]
        if candidates and (arrived := dict(_read(new))):
            self._moves = pair_up(dict(self._stored(candidates)), arrived)
        for batch in _batches(list(self._moves)):
            moved = {old: self._moves[old] for old in batch}
            self._client.wiki.MovePageFiles(pb.MovePageFilesRequest(machine=self._machine, paths=moved))

    def copies_among(self, files: Mapping[int, Path]) -> list[int]:
        """The keys of those files whose page has another file too."""
        known = self._known() if files else []
        counts = Counter(each.id for each in known)
        alone = {each.path for each in known if counts[each.id] == 1}
        return [key for key, path in files.items() if as_text(str(path.resolve())) not in alone]

    def finish(self, documents: Collection[Path]) -> pb.FolderSync:
        """`documents` are the files that were read as pages."""
        result = pb.FolderSync()
        if not self._gone:
            return result
        gone = {each.path for each in self._gone}
        present = {each.id for each in self._known() if each.path not in gone}
        filled = {folder for path in documents for folder in path.resolve().parents}
        removing = []
        for file in filter(_is_gone, self._gone):
            folder = self._folder_of(file)
            if file.id in present or (folder in filled and file.path not in self._moves):
                removing.append(file.path)
            elif folder and folder not in filled:
                result.spared.append(file)
        for batch in _batches(removing):
            request = pb.RemovePageFilesRequest(machine=self._machine, paths=batch)
            result.MergeFrom(self._client.wiki.RemovePageFiles(request))
        # Of two copies that are both gone, the first seemed to have moved to the second.
        result.moved.sort(key=lambda each: each.path in gone)
        del result.moved[sum(each.path not in gone for each in result.moved) :]
        return result

    def _known(self) -> list[pb.ImportedFile]:
        request = pb.ListPageFilesRequest(machine=self._machine, page_size=500)
        return [
            each
            for page in self._client.pages(self._client.wiki.ListPageFiles, request)
            for each in page.files
        ]

    def _folder_of(self, file: pb.ImportedFile) -> Path | None:
        return next((folder for folder in self._folders if _path_of(file).is_relative_to(folder)), None)

    def _stored(self, files: Iterable[pb.ImportedFile]) -> Iterator[tuple[str, Phrases]]:
        for file in files:
            try:
                yield file.path, phrases_of(self._client.catalog.GetAsset(GetAssetRequest(id=file.id)).text)
            except TeamloreError as error:
                if error.reason != "NOT_FOUND":
                    raise


def _path_of(file: pb.ImportedFile) -> Path:
    return Path(_ESCAPED_BYTE.sub(lambda escape: chr(int(escape[1], 16)), file.path))


def _is_gone(file: pb.ImportedFile) -> bool:
    """Not if it merely cannot be reached, nor if another repository is checked out in its place."""
    path = _path_of(file)
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        around = repository_around(path) if file.repository else ""
        # A submodule that is not checked out is an empty folder of the outer repository.
        return around in ("", file.repository)
    except OSError:
        return False
    return False


def _read(files: dict[str, Path]) -> Iterator[tuple[str, Phrases]]:
    for name, path in files.items():
        with suppress(OSError, UnicodeError):
            if path.suffix.lower() not in _UNREAD and path.stat().st_size <= _LARGEST_DOCUMENT:
                yield name, phrases_of(path.read_text("utf-8-sig"))


def _batches(paths: Sequence[str]) -> Iterator[Sequence[str]]:
    return (paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH))
