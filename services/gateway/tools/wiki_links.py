"""Which Wiki pages link to which, from what their texts say."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from teamlore.services.gateway.tools.assets import path_of
from teamlore.v1.asset_pb2 import Asset

# A Markdown parser would take seconds over a whole Wiki. Code is matched only to be passed over.
_LINK = re.compile(
    r"^[ \t]{0,8}```(?s:.*?)(?:^[ \t]{0,8}```|\Z)|`[^`\n]{1,500}+`"
    r"|(?:\]\( ?|^\[[^\]\n]{1,200}+\]: ?)(?:<(?P<bracketed>[^<>\n]{1,500}+)>|(?P<path>[^\s()]{1,500}+))"
    r"|\[\[(?P<title>[^\[\]\n]{1,200}+)\]\]",
    re.MULTILINE,
)


def links_among(pages: Sequence[Asset]) -> dict[str, list[str]]:
    """By id. A link that could mean several pages leads to those of its own owner and repository."""
    by_name: dict[str, list[Asset]] = defaultdict(list)
    for page in pages:
        path = path_of(page).casefold()
        stem = posixpath.splitext(posixpath.basename(path))[0]
        for name in {page.id, f"/{path}", page.title.casefold(), stem}:
            by_name[name].append(page)
    by_home = defaultdict(list)
    for name, its_pages in by_name.items():
        for page in its_pages:
            by_home[name, page.owner, page.scope.repository].append(page)
    links = {}
    for page in pages:
        meant = (
            by_home.get((name, page.owner, page.scope.repository)) or by_name.get(name, [])
            for name in _names_in(page)
        )
        links[page.id] = list({each[0].id: None for each in meant if len(each) == 1 and each[0] is not page})
    return links


def _names_in(page: Asset) -> Iterator[str]:
    folder = f"/{posixpath.dirname(path_of(page))}"
    for link in _LINK.finditer(page.text):
        if link["title"]:
            yield re.split(r"[|#]", link["title"])[0].strip().casefold()
        elif target := re.split(r"[#?]", link["bracketed"] or link["path"] or "")[0]:
            path = posixpath.normpath(posixpath.join(folder, unquote(target))).casefold()
            yield from [path] if posixpath.splitext(path)[1] else [f"{path}.md", f"{path}/readme.md"]
    yield from (each.page for each in page.provenance.evidence if each.page)
