"""Turns source files into symbols and the edges between them. Pure and synchronous.

`extract` reads one file: syntax → definitions → expressions → declarations and sites.
`link` resolves every file's sites: index → lookup, evaluation and calls → edges.
`languages/README.md` says how a language plugs in.
"""

from teamlore.services.graph.analysis.extraction import extract
from teamlore.services.graph.analysis.linking import Previous, link
from teamlore.services.graph.analysis.parsing import parse, readable

# Raise it whenever stored facts or links would differ.
VERSION = 1

__all__ = ["VERSION", "Previous", "extract", "link", "parse", "readable"]
