"""What is kept of a file for linking: its declarations, and the sites that use other ones."""

from typing import Final

from msgspec import Raw, Struct

# An expression is an operation, its main operand, a text and further operands. Operands are positions in
# the file's table of expressions, and always earlier ones. Local variables are already replaced by what
# they hold. A type is written as an expression that gives an instance of it.
Expression = tuple[int, int, str, tuple[int, ...]]

UNKNOWN: Final = 0  # also its position in every table
NAME: Final = 1  # `text` as this file sees it, dotted if it is inside something
MODULE: Final = 2  # what importing `text` gives
MEMBER: Final = 3  # operand.text
CALL: Final = 4  # operand(operands), where `text` may be NEW
KEYWORD: Final = 5  # an argument, text=operand
INDEX: Final = 6  # operand[operands], of a container or a generic type
APPLY: Final = 7  # operand<operands>
ITEM: Final = 8  # the item of a sequence at position `text`
BUILTIN: Final = 9  # an instance of the stub's type `text`, with operands as its type arguments
INSTANCE: Final = 10  # an instance of the type that the operand names
CLASS_OF: Final = 11  # the class of an instance
SELF: Final = 12  # an instance of the operand or of a subclass
SUPER: Final = 13  # the operand, with members looked up past its own class
VARIABLE: Final = 14  # the type variable `text`, bounded by the operand
UNION: Final = 15  # any of the operands, as declared
EITHER: Final = 16  # any of the operands, as inferred
FIRST: Final = 17  # the first of the operands about which anything is known
UNWRAP: Final = 18  # operand.text if there is such a member, or else the operand
EXPECTED: Final = 19  # the type that a call expects for the argument whose position or keyword is `text`
PARAMETER: Final = 20  # the type of a function's parameter at position `text`
GUARDED: Final = 21  # the type that a function vouches for, if it is a type guard
PASSED: Final = 22  # what callers give a function at the position or keyword that `text` lists
FIXTURE: Final = 23  # the fixture `text` as the classes in operands see it, other than the operand
NEAREST: Final = 24  # the first of the operands that is declared: members of enclosing classes, then a name
OVERLOAD: Final = 25  # the method that the operand names, or an inherited one that takes the operands better

# For languages with headers. These come last.
SCOPED: Final = 26  # a plain name in the operands' classes, or else in the namespace that `text` starts with
CALLED: Final = 27  # whichever of the operand's overloads take the operands. With NEW, only a class
DECLARING: Final = 28  # the prototypes of this file's definition `text`
OVERRIDDEN: Final = 29  # the virtual method `text` of the operand's bases

NEW: Final = "new"

# Names that no source can spell.
EXPORTED: Final = "^"  # before a name that other files may import, where a language has to say so
WILDCARD: Final = "*"  # its values are the modules whose names are all imported
OWN_NAME: Final = "?"  # its values are modules that are imported as NAME if they declare `?.NAME`
PERHAPS: Final = "*?"  # its values are the files that are included only on some condition
USING: Final = "+"  # its values are the namespaces whose names a scope takes in
WHOLE_MODULE: Final = "="  # exported in place of the module
UNNAMED: Final = "\0"  # in the name of a function or type that is local or anonymous
CALLS_TO: Final = "@"  # before a short name: its values are calls of it that may show a parameter's type
FIXTURE_NAMED: Final = "%"  # before a fixture's name: a variable that holds what it gives, and has its symbol
# Before a method's name and arity, its values are the interfaces, or the other types, that have one.
REQUIRES: Final = "@?"  # before an interface's name, they are its methods
PROVIDES: Final = "@!"
PARENT: Final = "<"  # the member of a module that is the module around it
SELF_TYPE: Final = "Self"  # the type variable that stands for a method's receiver

# A kind of declaration beside the SymbolKinds: another name for something, such as an import.
ALIAS: Final = 100

# Flags of a declaration.
PROPERTY: Final = 1  # a function that is read like a field
STATIC: Final = 2
CLASS_METHOD: Final = 4
HAS_MEMBERS: Final = 8  # a variable or function with members of its own
ASSIGNED: Final = 16  # a field that is only known from assignments to it
GUARD: Final = 32  # a function whose type is what it proves of its first argument
SETTER: Final = 64
PROTOTYPE: Final = 128  # declared here and defined elsewhere in its space
MACRO: Final = 256  # a function whose name only a call of a macro can mean
INTERNAL: Final = 512  # only for its own file, and those that include it
VIRTUAL: Final = 1024
ENUM: Final = 2048
CONDITIONAL: Final = 4096  # only some builds have it
NAMESPACE: Final = 8192  # one that any file may add to


class Parameter(Struct, frozen=True, array_like=True, gc=False):
    name: str
    type: int
    optional: bool
    variadic: bool


class Declaration(Struct, array_like=True, omit_defaults=True, eq=False, gc=False):
    name: str  # dotted within the file
    kind: int
    id: int = 0  # its symbol, if it is one
    flags: int = 0
    type: int = UNKNOWN  # as declared. For a function, what it returns
    values: tuple[int, ...] = ()  # what is assigned to it or returned, for want of a type
    parameters: tuple[Parameter, ...] = ()
    generics: tuple[str, ...] = ()
    bases: tuple[int, ...] = ()
    path: str = ""  # not stored, but filled in on loading


class Body(Struct, array_like=True, gc=False):
    expressions: list[Expression]
    declarations: list[Declaration]


# The symbol that uses, the line, the Relation, and the expression that names what is used.
Site = tuple[int, int, int, int]


class Facts(Struct, array_like=True, gc=False):
    """Every link reads the first three fields of every file, and the rest only on demand."""

    imports: list[str]
    methods: list[str]  # the dotted names of those that may be guessed
    callees: list[str]  # the names that it has CALLS_TO
    body: Raw
    sites: Raw
