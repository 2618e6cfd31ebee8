"""Parses the few nGQL shapes that Teamlore may send. It is stricter than graphd: names need backticks."""

import re

MAX_BYTES = 4 * 2**20

_TOKEN = re.compile(
    r'[ \t\r\n]*("(?:[^"\\\n\0]|\\.)*"|`[^`.\n]+`|[A-Za-z]\w*|\d+|->|==|[(),.:=@|])', re.ASCII | re.DOTALL
)
_ESCAPE = re.compile(rb"\\(?:([0-9]+)|[uUxX]([0-9a-fA-F]{4})|(.))", re.DOTALL)
_CONTROLS = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"b": b"\b", b"f": b"\f"}
_EDGE_COLUMNS = ("src", "dst", "type", "rank", "properties")


class BadSyntax(Exception):
    pass


def parse(request):
    """The name of its shape, and its parts. Strings are bytes, as on the server."""
    if len(request) > MAX_BYTES:
        raise BadSyntax(f"Query is too large ({len(request)} > {MAX_BYTES}).")
    parser = _Parser(request.decode())
    for opening, read in _SHAPES.items():
        if parser.accept(opening):
            parts = read(parser)
            if parser.peek():
                parser.fail()
            return opening.removesuffix(" IF NOT EXISTS").split(" FROM")[0].split(" ON")[0], parts
    return parser.fail()


def _unescape(match):
    digits, code, other = match.groups()
    if digits:
        if not re.fullmatch(rb"[0-3]?[0-7]{1,2}", digits):
            raise BadSyntax("bad octal escape")
        return bytes([int(digits, 8)])
    if code:
        return chr(int(code, 16)).encode(errors="surrogatepass")
    return _CONTROLS.get(other, other)


class _Parser:
    def __init__(self, text):
        self.tokens, self.place, end = [], 0, 0
        while match := _TOKEN.match(text, end):
            self.tokens.append(match[1])
            end = match.end()
        if text[end:].strip():
            raise BadSyntax(f"syntax error near `{text[end : end + 20]}'")

    def fail(self):
        raise BadSyntax(f"syntax error near `{self.peek()}'")

    def peek(self):
        return self.tokens[self.place] if self.place < len(self.tokens) else ""

    def accept(self, words):
        wanted = words.upper().split()
        if found := [each.upper() for each in self.tokens[self.place : self.place + len(wanted)]] == wanted:
            self.place += len(wanted)
        return found

    def take(self, is_right):
        if not is_right(token := self.peek()):
            self.fail()
        self.place += 1
        return token

    def read(self, *pattern):
        """Each piece is keywords to pass over, or a method whose value is wanted."""
        values = []
        for piece in pattern:
            if callable(piece):
                values.append(piece())
            elif not self.accept(piece):
                self.fail()
        return values

    def list_of(self, *pattern):
        def read_all():
            items = [self.read(*pattern)]
            while self.accept(","):
                items.append(self.read(*pattern))
            return [item[0] if len(item) == 1 else tuple(item) for item in items]

        return read_all

    def name(self):
        return self.take(lambda token: token.startswith("`"))[1:-1]

    def word(self):
        return self.take(str.isidentifier).lower()

    def number(self):
        return int(self.take(lambda token: token.isdigit() and int(token) < 2**63))

    def string(self):
        return _ESCAPE.sub(_unescape, self.take(lambda token: token.startswith('"'))[1:-1].encode())

    def value(self):
        return self.number() if self.peek().isdigit() else self.string()

    def column_type(self):
        word = self.take(lambda token: token.lower() in ("string", "int64")).lower()
        self.accept("NOT NULL")
        return bytes if word == "string" else int

    def edge_column(self):
        """A function of the edge, or with a dot first the name of a property."""
        function = self.take(lambda token: token.lower() in _EDGE_COLUMNS).lower()
        self.read("( edge )")
        return "." + self.read(".", self.name)[0] if function == "properties" else function


def _schema(p):
    return p.read(p.name, "(", p.list_of(p.name, p.column_type), ")")


def _insert(p, *key):
    rows = p.list_of(*key, ": (", p.list_of(p.value), ")")
    return p.read(p.name, "(", p.list_of(p.name), ") VALUES", rows)


def _go(p):
    starts, types = p.read(p.list_of(p.string), "OVER", p.list_of(p.name))
    reversely = p.accept("REVERSELY")
    columns, limit = p.read("YIELD", p.list_of(p.edge_column, "AS", p.word), "| LIMIT", p.number)
    return starts, types, reversely, columns, limit


def _lookup(p):
    where = p.read(p.name, "WHERE", p.name, ".", p.name, "==", p.string)
    return *where, *p.read("YIELD id ( vertex ) AS", p.word, "| LIMIT", p.number)


def _space(p):
    counts = p.read(p.name, "( partition_num =", p.number, ", replica_factor =", p.number)
    return *counts, *p.read(", vid_type = FIXED_STRING (", p.number, ") )")


_SHAPES = {
    "ADD HOSTS": lambda p: p.read(p.string, ":", p.number),
    "SHOW HOSTS": lambda p: [],
    "USE": lambda p: p.read(p.name),
    "CREATE SPACE IF NOT EXISTS": _space,
    "CREATE TAG IF NOT EXISTS": _schema,
    "CREATE EDGE IF NOT EXISTS": _schema,
    "CREATE TAG INDEX IF NOT EXISTS": lambda p: p.read(
        p.name, "ON", p.name, "(", p.name, "(", p.number, ") )"
    ),
    "INSERT VERTEX": lambda p: _insert(p, p.string),
    "INSERT EDGE": lambda p: _insert(p, p.string, "->", p.string, "@", p.number),
    "FETCH PROP ON": lambda p: p.read(p.name, p.list_of(p.string), "YIELD id ( vertex ) AS", p.word),
    "GO FROM": _go,
    "LOOKUP ON": _lookup,
    "DELETE VERTEX": lambda p: p.read(p.list_of(p.string), "WITH EDGE"),
}
