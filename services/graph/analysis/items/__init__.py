"""What differs for a language with `Language.paths`.

Its code is items in a tree of modules, which paths lead to. Modules, values, fields and macros do not share
their names, and a type gets its methods from blocks that may stand in any file. Each class here refines the
one of the same name a folder up, so other languages pay nothing for it.
"""
