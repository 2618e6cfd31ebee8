"""reStructuredText, HTML, PDF and Word. The binary files' writers share no code with the readers."""

import codecs
import io
import random
import zipfile
from contextlib import suppress

import docx
import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

from teamlore.services.ingest.formats import Unreadable
from tests.ingest.formats_support import load

RULE = (
    "Drain the queue before you raise max_batch_size, or the workers hold their old leases for an hour. " * 3
)

HTML = f"""<!DOCTYPE html><html><head><meta charset="utf-8"><title>Queues | Moon Post</title>
<meta name="date" content="2026-03-04"><style>p {{color: red}}</style><script>var menu = 1</script></head>
<body><nav><a href="/">Home</a></nav><main><h1>Queues<a class="headerlink" href="#q">¶</a></h1>
<p>{RULE}<p>See <a href="leases.html">leases</a>. 发布前先清空队列 \
<img src="data:image/png;base64,AAAA" alt="a chart">
<pre>make drain
make deploy</pre><table><tr><td>Queue<td>Limit<tr><td>parcels<td>40</table></main>
<footer>All rights</footer>"""

RST = f"""Queues
======

:Date: 2026-03-04
:Status: Accepted

{RULE}

Steps
-----

See :doc:`the leases <leases>`, :func:`~post.drain` and `the board <https://example.com/b>`_.

.. code-block:: sh
   :emphasize-lines: 1

   make drain

.. versionchanged:: 2.0
   The limit is 40.

.. toctree::
   :maxdepth: 2

   retries
"""


def word_file():
    written = docx.Document()
    written.add_heading("Queues", 0)
    written.add_paragraph(RULE)
    written.add_heading("Steps", 1)
    written.add_paragraph("发布前先清空队列", style="List Bullet")
    table = written.add_table(2, 2)
    for cell, words in zip(table._cells, ("Queue", "Limit", "parcels", "40"), strict=True):
        cell.text = words
    written.save(file := io.BytesIO())
    return file.getvalue()


def pdf_file(**options):
    def frame(canvas, _):
        canvas.drawString(72, 810, "Moon Post, internal")
        canvas.drawString(300, 30, f"Page {canvas.getPageNumber()} of 2")

    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    styles = getSampleStyleSheet()
    chinese = styles["BodyText"].clone("zh", fontName="STSong-Light", wordWrap="CJK")
    story = [Paragraph("Queues", styles["Title"]), Paragraph(RULE, styles["BodyText"])]
    story += [Paragraph("A second paragraph.", styles["BodyText"]), PageBreak()]
    story += [Paragraph("Steps", styles["Heading2"]), Paragraph("发布前先清空队列" * 9, chinese)]
    SimpleDocTemplate(file := io.BytesIO(), **options).build(story, onFirstPage=frame, onLaterPages=frame)
    return file.getvalue()


def page_of(content, name):
    loaded = load(content, name)
    [page] = loaded.assets
    return page


def test_html_gives_its_content_and_none_of_its_furniture():
    page = page_of(HTML, "queues.html")
    assert (page.title, page.provenance.said_time.ToJsonString()) == ("Queues", "2026-03-04T00:00:00Z")
    assert page.text == (
        f"# Queues\n\n{RULE.strip()}\n\nSee [leases](leases.html). 发布前先清空队列 a chart\n\n"
        "```\nmake drain\nmake deploy\n```\n\n| Queue | Limit |\n| --- | --- |\n| parcels | 40 |"
    )


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("QUEUES.HTM", codecs.BOM_UTF8 + HTML.replace("\n", "\r\n").encode()),
        ("queues", HTML.encode()),
        ("queues.html", HTML.replace("utf-8", "gb18030").encode("gb18030")),
        ("queues.html", HTML.encode("utf-16")),
    ],
    ids=["bom-crlf", "no-suffix", "gb18030", "utf-16"],
)
def test_html_reads_the_same_however_it_was_saved(name, saved):
    assert page_of(saved, name).text == page_of(HTML, "queues.html").text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>10<sup>3</sup> jobs on the 2<sup>nd</sup>", "10^3 jobs on the 2nd"),
        ("<p><strike>Rejected</strike>Accepted", "~~Rejected~~ Accepted"),
        ("<li><input type=checkbox checked>Yes<li><input type=checkbox>No", "- [x] Yes\n- [ ] No"),
        ("<h2><button>Deploying</button></h2><button>Copy</button>", "## Deploying"),
        ("<table><tr><td><h1>Queues</h1><p>Drain them.</table>", "# Queues\n\nDrain them."),
        (
            "<table><tr><td rowspan=2>parcels<td>40<tr><td>a|b</table>",
            "| parcels | 40 |\n| --- | --- |\n|  | a\\|b |",
        ),
    ],
)
def test_markup_that_carries_meaning_keeps_it(markup, text):
    assert page_of(markup, "a.html").text == text


def test_a_page_with_no_heading_has_the_title_of_its_window():
    assert (
        page_of('<title>On "call": rota</title><p>Toad has odd weeks.', "a.html").title == 'On "call": rota'
    )


def test_restructured_text_keeps_the_words_of_sphinx():
    page = page_of(RST, "queues.rst")
    assert (page.title, page.provenance.said_time.ToJsonString()) == ("Queues", "2026-03-04T00:00:00Z")
    for part in (
        "Status: Accepted",
        "## Steps",
        "See [the leases](leases.rst), `post.drain` and [the board](https://example.com/b).",
        "```\nmake drain\n```",
        "versionchanged: 2.0 The limit is 40.",
        "- [retries](retries.rst)",
    ):
        assert part in page.text
    assert page_of(codecs.BOM_UTF8 + RST.replace("\n", "\r\n").encode(), "queues.RST").text == page.text


def test_restructured_text_that_is_not_valid_is_kept_and_reported():
    loaded = load("Limits\n======\n\n===  ===\nthe limit is forty\n===  ===\n", "limits.rst")
    assert "the limit is forty" in loaded.assets[0].text
    assert "not valid reStructuredText" in loaded.problems[0].message


@pytest.mark.parametrize(
    "directive",
    ["include:: {}", "raw:: html\n   :file: {}", "csv-table::\n   :file: {}", "literalinclude:: {}"],
)
def test_restructured_text_reads_no_other_file(tmp_path, directive):
    (other := tmp_path / "other.txt").write_text("Marmot")
    assert "Marmot" not in page_of(f"Title\n=====\n\nWords.\n\n.. {directive.format(other)}\n", "a.rst").text


def test_word_keeps_headings_lists_and_tables():
    page = page_of(word_file(), "notes.docx")
    assert page.title == "Queues"
    assert page.text == (
        f"# Queues\n\n{RULE.strip()}\n\n## Steps\n\n- 发布前先清空队列\n\n"
        "| Queue | Limit |\n| --- | --- |\n| parcels | 40 |"
    )


def test_pdf_has_headings_and_whole_paragraphs_without_running_heads():
    page = page_of(pdf_file(), "download")
    assert page.title == "Queues"
    assert page.text == (
        f"# Queues\n\n{RULE.strip()}\n\nA second paragraph.\n\n## Steps\n\n{'发布前先清空队列' * 9}"
    )


def drawn_pdf(*pages, height=500):
    canvas = Canvas(file := io.BytesIO())
    for words in pages:
        canvas.drawString(72, height, words) if words else canvas.rect(72, 72, 100, 100, fill=True)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def test_pages_of_a_pdf_with_no_text_are_reported():
    [remark] = load(drawn_pdf("Signed minutes", ""), "minutes.pdf").problems
    assert remark.message.startswith("1 of its 2 pages have no text")


def test_a_row_of_figures_near_the_edge_is_no_page_number():
    text = page_of(drawn_pdf("Limits", "40 1,200", "41 1,300", height=790), "a.pdf").text
    assert text.split() == ["Limits", "40", "1,200", "41", "1,300"]


def swollen_word_file():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", b" " * 50_000_001)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", lambda: drawn_pdf(""), "OCR"),
        ("a.pdf", lambda: pdf_file(encrypt="secret"), "password"),
        ("a.pdf", lambda: b"%PDF-1.7 and no more", "damaged"),
        ("a.docx", lambda: word_file()[:2000], "damaged"),
        ("a.docx", swollen_word_file, "unpacks to more than"),
        ("a.doc", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "save it as .docx"),
        ("a.html", lambda: "<html><script>render()</script>", "no text"),
        ("a.html", lambda: '{% extends "base.html" %}<p>{{ name }}', "template"),
        ("a.html", lambda: "x" * 10_000_001, "larger than"),
        ("a.html", lambda: "<p>发布前先清空队列".encode("gbk"), "save it as UTF-8"),
        ("a.rst", lambda: "Café\n====\n".encode("latin-1"), "UTF-8"),
    ],
)
def test_a_document_that_cannot_be_read_says_why(name, content, cause):
    with pytest.raises(Unreadable, match=cause):
        load(content(), name)


@pytest.mark.parametrize(
    ("name", "whole"), [("a.pdf", pdf_file), ("a.rst", RST.encode), ("a.html", HTML.encode)]
)
def test_damage_gives_a_page_or_a_refusal(name, whole):
    chance, data, titles = random.Random(7), whole(), []
    for _ in range(12):
        start = chance.randrange(len(data))
        with suppress(Unreadable):
            titles += [page.title for page in load(data[:start] + data[start + 9 :], name).assets]
    assert "Queues" in titles


def test_each_format_is_imported_and_found(account, tmp_path):
    files = {"a.html": HTML.encode(), "b.rst": RST.encode(), "c.docx": word_file(), "d.pdf": pdf_file()}
    for name, data in {**files, "e.pdf": b"%PDF-1.7"}.items():
        (tmp_path / name).write_bytes(data)
    replies = [account.client.import_file(path) for path in sorted(tmp_path.iterdir())]
    assert [reply.format for reply in replies] == ["html", "rst", "word", "pdf", ""]
    assert "damaged" in replies[-1].problems[0].message
    found = account.client.search("max_batch_size").items
    assert [item.title for item in found] == ["Queues"] * 4
