"""Folders of documents, and their pages as a reader sees them."""

import re

from teamlore.pages.showing import standing_marks
from teamlore.v1.wiki_pb2 import GetPageRequest, ListPagesRequest


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def record(title, status, decision="We do so."):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Decision\n\n{decision}\n"


def page(client, name):
    return client.wiki.GetPage(GetPageRequest(page=name, with_links=True))


def pages(client):
    """By title."""
    return {each.asset.title: each.asset for each in client.wiki.ListPages(ListPagesRequest()).pages}


def titles(links):
    return sorted(link.asset.title for link in links)


def standings(client):
    """By title, the marks of the pages that have any, with titles for ids."""
    listed = pages(client)
    named = {each.id: title for title, each in listed.items()}
    marks = {title: ", ".join(standing_marks(each.page.standing)) for title, each in listed.items()}
    return {
        title: re.sub(r"ast-\w+", lambda found: named[found[0]], words)
        for title, words in marks.items()
        if words
    }
