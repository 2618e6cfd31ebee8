"""A .docx file, with its tracked changes accepted."""

import io
import zipfile

import mammoth

from teamlore.services.ingest.documents.converted import Converted, Refused
from teamlore.services.ingest.documents.html import markdown_of, parse

MOST_XML_BYTES = 50_000_000
_STYLES = """
p[style-name='Title'] => h1.title:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='Code'] => pre:separator('\\n')
p[style-name^='toc '] => !
"""


def read(data: bytes) -> Converted:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    if sum(part.file_size for part in parts) > MOST_XML_BYTES:
        raise Refused(f"the document unpacks to more than {MOST_XML_BYTES:,} bytes; split it")
    converted = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda image: {}),
    )
    page = parse(converted.value)
    if page.select_one("h1.title"):  # it stands above the headings of the first level
        for heading in page.select("h1:not(.title), h2, h3, h4, h5"):
            heading.name = f"h{int(heading.name[1]) + 1}"
    return Converted(markdown_of(page))
