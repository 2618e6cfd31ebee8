"""The names that a page can be linked by, and those that a link could mean."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from teamlore import ids
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.page_pb2 import PageReference

_SUFFIX = re.compile(r"\.(?:md|markdown|mdown|mkd|mdx|mdc|rst|rest|html?|xhtml|txt|text|adoc|pdf|docx)$")
_FOLDERS_OWN = re.compile(r"(?:^|/)(?:readme|_?index)$")
_WHOLE_PATH = re.compile(r"/|[a-z]:/")
# Records keep one series of numbers when they are sorted into such folders.
_SORTED_INTO = re.compile(
    r"/(?:_?archived?|super[sc]eded|deprecated|rejected|accepted|approved|proposed|drafts?|old|active|20\d\d)$"
)
_TELLING_WORDS = 3
_MOST_STEPS = 6  # of the end of a path


class Name(NamedTuple):
    digest: int
    loose: bool = False


def asked_for(instance_id: str, name: str) -> int:
    """What a person or a tool calls a page: its title, or the end of its path."""
    return ids.derived_number(instance_id, "called", _bare(tidy(name).removeprefix("./").lstrip("/")))


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").split())


def _bare(path: str) -> str:
    return _SUFFIX.sub("", path)


def _as_title(name: str) -> str:
    return re.sub(r"[-_ ]+", " ", _bare(tidy(name)))


def _page_at(path: str) -> str:
    """A site links to `a/`, `a.html` or `a` for the files `a.md` and `a/index.md`."""
    return _FOLDERS_OWN.sub("", _bare(path))


@dataclass(frozen=True)
class Place:
    """Where a page's file lies. Its owner's links follow whole paths, and others' the part that is shown."""

    instance_id: str
    team_id: str
    owner_id: str
    file: str
    path: str = ""

    @cached_property
    def _shown(self) -> str:
        return "/" + tidy(self.file).lstrip("/")

    @cached_property
    def _whole(self) -> str:
        path = tidy(self.path)
        return path if _WHOLE_PATH.match(path) else ""

    def names_of(self, asset: Asset) -> Iterator[Name]:
        yield self._of_id(asset.id)
        steps = _bare(self._shown).split("/")[1:] if self.file else []
        ends = ["/".join(steps[-count:]) for count in range(1, min(len(steps), _MOST_STEPS) + 1)]
        for called in filter(None, [asset.title, *ends, "/".join(steps), asset.page.record]):
            yield Name(asked_for(self.instance_id, called))
        for title in filter(
            None, [asset.title, re.sub(r"^(?:[A-Za-z]+[- ])?\d+[.:] ", "", asset.title), *ends]
        ):
            yield from self._of_title(title)
        if not self.file:
            return
        yield from self._of_path(self._whole, self._shown)
        steps = _page_at(self._whole or self._shown).split("/")[1:]
        yield from (
            self._of_end("/".join(steps[-count:])) for count in range(2, min(len(steps), _MOST_STEPS) + 1)
        )
        if record := asset.page.record:
            yield from (*self._of_record(record), *self._of_record(record.rpartition(" ")[2]))

    def meant_by(self, reference: PageReference) -> Iterator[Name]:
        """The surest first."""
        if reference.id:
            yield self._of_id(reference.id)
        if path := tidy(reference.path):
            if path.startswith("/"):  # from the root of a site, which is most often the imported folder
                whole, shown = self._root and self._root + path, "/".join(self._shown.split("/")[:2]) + path
            else:
                whole = self._whole and posixpath.join(posixpath.dirname(self._whole), path)
                shown = posixpath.join(posixpath.dirname(self._shown), path)
            yield from self._of_path(whole and posixpath.normpath(whole), posixpath.normpath(shown))
            end = _page_at(path.strip("/"))
            if "/" in end and not path.startswith("."):
                yield self._of_end(end)
            # A file that was moved is still known by a name of several words.
            if self._whole and len(words := _as_title(posixpath.basename(end)).split()) >= _TELLING_WORDS:
                yield self._own("title below", self._root, " ".join(words))
        if reference.title:
            yield from self._of_title(reference.title)
        if reference.record and self.file:
            yield from self._of_record(reference.record)

    @cached_property
    def _root(self) -> str:
        """The folder that was imported."""
        inside = len(self._shown.split("/")) - 2
        return "/".join(self._whole.split("/")[: -max(inside, 1)])

    def _of_id(self, asset_id: str) -> Name:
        return Name(ids.derived_number(self.instance_id, asset_id))

    def _of_path(self, whole: str, shown: str) -> Iterator[Name]:
        if whole:
            yield self._own("file", whole)
            yield self._own("page", _page_at(whole))
        yield self._loose("page", _page_at(shown))

    def _of_end(self, end: str) -> Name:
        return self._own("end", end)

    def _of_title(self, title: str) -> Iterator[Name]:
        title = _as_title(title)
        if self._whole:
            yield self._own("title here", posixpath.dirname(self._whole), title)
            yield self._own("title below", self._root, title)
        yield Name(ids.derived_number(self.instance_id, "title", title))

    def _of_record(self, record: str) -> Iterator[Name]:
        """A number means something only among the records of one folder."""
        if self._whole:
            yield self._own("record", _series_of(self._whole), record)
        yield self._loose("record", _series_of(self._shown), record)

    def _own(self, *parts: str) -> Name:
        return Name(ids.derived_number(self.instance_id, self.owner_id, *parts))

    def _loose(self, *parts: str) -> Name:
        return Name(ids.derived_number(self.team_id, *parts), loose=bool(self._whole))


def _series_of(path: str) -> str:
    return _SORTED_INTO.sub("", posixpath.dirname(_page_at(path)))
