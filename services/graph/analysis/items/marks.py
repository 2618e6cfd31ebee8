"""Names that no source can spell, by which the sorts of item are kept apart."""

from typing import Final

from teamlore.services.graph.analysis.facts import CALLS_TO

FIELD: Final = "#"  # before a field's name or position
QUALIFIER: Final = ":"  # after a name that only a module or type can have
MACRO: Final = "!"  # after the name of a macro. Alone, its values are the roots whose macros are all imported
BLOCKS: Final = "+"  # after the name of a type: the blocks beside it
# The index lists the files that have these, by the short name that follows.
FAR_BLOCKS: Final = CALLS_TO + BLOCKS  # blocks for a type that is defined elsewhere
MACROS: Final = CALLS_TO + MACRO
