"""The languages that are analysed. README.md says how to add one."""

from collections.abc import Callable

import tree_sitter_c
import tree_sitter_cpp
import tree_sitter_go
import tree_sitter_java
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_rust
import tree_sitter_typescript

from teamlore.services.graph.languages.cpp import CPP, C
from teamlore.services.graph.languages.ecmascript import JAVASCRIPT, TSX, TYPESCRIPT
from teamlore.services.graph.languages.go import GO
from teamlore.services.graph.languages.java import JAVA
from teamlore.services.graph.languages.language import Language
from teamlore.services.graph.languages.python import PYTHON
from teamlore.services.graph.languages.rust import RUST

GRAMMARS: dict[str, Callable[[], object]] = {
    "python": tree_sitter_python.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
    "javascript": tree_sitter_javascript.language,
    "go": tree_sitter_go.language,
    "java": tree_sitter_java.language,
    "rust": tree_sitter_rust.language,
    "c": tree_sitter_c.language,
    "cpp": tree_sitter_cpp.language,
}
LANGUAGES = {
    language.name: language for language in (PYTHON, TYPESCRIPT, TSX, JAVASCRIPT, GO, JAVA, RUST, C, CPP)
}

__all__ = ["GRAMMARS", "LANGUAGES", "Language"]
