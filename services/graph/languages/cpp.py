"""The include rules and traits of C and C++."""

import posixpath
import re
from dataclasses import dataclass, replace

from teamlore.services.graph.languages.cpp_declarations import READERS, plain_declaration
from teamlore.services.graph.languages.cpp_preprocessor import readable
from teamlore.services.graph.languages.language import Language, Layout

_TEST = re.compile(
    r"(?:^|/)(?:tests?|unit_?tests?|testsuite)/|(?:^|/)tests?(?:[-_][^/]*)?\.\w+$"
    r"|(?:[-_.](?:unit)?tests?|[a-z]Tests?)\.\w+$"
)
# In angle brackets these are the system's, even if the repository has a file of that name.
_STANDARD = re.compile(
    r"(?:assert|complex|ctype|dirent|endian|errno|fcntl|float|inttypes|limits|locale|math|memory|poll|pthread"
    r"|regex|sched|semaphore|setjmp|signal|std(?:arg|atomic|bool|def|int|io|lib)|strings?|syslog|threads|time"
    r"|unistd|wchar|windows|sys/\w+)\.h"
)
_MAX_NAMESAKES = 200


@dataclass(frozen=True)
class Includes:
    """The compiler's include folders are not known, so the nearest file whose path ends right is taken."""

    def resolve(self, specifier: str, importer: str, layout: Layout) -> str | None:
        name, is_quoted = posixpath.normpath(specifier[1:-1].replace("\\", "/")), specifier[:1] == '"'
        if not is_quoted and _STANDARD.fullmatch(name):
            return None
        folders = importer.split("/")[:-1]
        around = ["/".join(folders[:depth]) for depth in range(len(folders), -1, -1)]
        for folder in around:
            for inner in ("", "include") if is_quoted else ("include", ""):
                path = posixpath.normpath(posixpath.join(folder, inner, name))
                if path != importer and layout.has(path):
                    return path
        ending = "/" + name.rpartition("../")[2]
        alike = layout.named(posixpath.basename(name))
        fitting = [
            path for path in alike[:_MAX_NAMESAKES] if f"/{path}".endswith(ending) and path != importer
        ]
        for folder in around:
            if near := [path for path in fitting if not folder or path.startswith(folder + "/")]:
                public = [path for path in near if f"/{path}".endswith("/include" + ending)] or near
                return public[0] if len(public) == 1 else None
        # The root may itself be the folder that the name starts with.
        inner = name.partition("/")[2]
        return inner if is_quoted and inner and inner != importer and layout.has(inner) else None

    def submodule(self, module: str, name: str, layout: Layout) -> str | None:
        return None


CPP = Language(
    name="cpp",
    family="cpp",
    queries=("cpp.scm", "c.scm"),
    stub_path="\0std.cc",
    imports=lambda imported, manifests: Includes(),
    is_test=lambda path: bool(_TEST.search(path)),
    names=frozenset({"identifier", "type_identifier", "namespace_identifier", "field_identifier", "::"}),
    literals={
        **dict.fromkeys(
            ("primitive_type", "sized_type_specifier", "number_literal", "true", "false"), "$Number"
        ),
        "string_literal": "$Pointer",
    },
    call_member="operator()",
    index_member="operator[]",
    element="begin() operator*",
    common_methods=frozenset(
        """
        c_str emplace_back emplace_front find_first_not_of find_first_of find_last_not_of find_last_of
        has_value is_open lower_bound max_size notify_all notify_one pop_back pop_front push_back push_front
        shrink_to_fit starts_with ends_with try_lock upper_bound use_count value_or
        """.split()  # noqa: SIM905 (a list would take a line a word)
    ),
    space_of=lambda path: "",
    implicit_self=True,
    is_header=lambda path: path.rpartition(".")[2].lower().startswith("h"),
    readable=readable,
    readers=READERS,
)
# C has no constructors, so declaring a variable calls nothing.
C = replace(CPP, name="c", queries=("c.scm",), readers=READERS | {"read.declaration": plain_declaration})
