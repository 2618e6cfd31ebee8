"""Every tool. Management is never one."""

from teamlore.errors import not_allowed
from teamlore.services.gateway.tools import code, graphs, memory, short_term, skills, wiki, writing
from teamlore.services.gateway.tools.declaring import Tool
from teamlore.services.gateway.tools.parameters import shown

_DECLARED = [
    *memory.TOOLS,
    *wiki.TOOLS,
    *skills.TOOLS,
    *code.TOOLS,
    *graphs.TOOLS,
    *short_term.TOOLS,
    *writing.TOOLS,
]
READERS = {each.listed.name: each for each in _DECLARED if not each.writes}
WRITERS = {each.listed.name: each for each in _DECLARED if each.writes}  # only MCP offers these


def reader_named(name: str) -> Tool:
    if name not in READERS:
        raise not_allowed(f"{shown(name)} is not a read-only tool; these are: {', '.join(READERS)}")
    return READERS[name]
