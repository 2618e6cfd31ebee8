"""Which files of a repository go into its code graph. The client and the server decide alike."""

import hashlib
import re

MAX_FILE_BYTES = 1_000_000
MAX_FILES = 100_000
MAX_TOTAL_BYTES = 500_000_000
MAX_PATH_LENGTH = 1000

_SUFFIXES = {
    "python": "py pyi",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "javascript": "js jsx mjs cjs",
    "go": "go",
    "java": "java",
    "rust": "rs",
    "c": "c",
    "cpp": "h cc cpp cxx hh hpp hxx",  # a header may be either, and the C++ grammar reads both
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
# They say which libraries are used, or how imports find their files.
_MANIFEST = re.compile(
    r"""(?:^|/)(?:
        pyproject\.toml | setup\.cfg | (?:[\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt
      | (?:uv|poetry|cargo)\.lock | package(?:-lock)?\.json | [tj]sconfig[\w.-]*\.json
      | go\.mod | cargo\.toml | pom\.xml | build\.gradle(?:\.kts)? | vcpkg\.json | conanfile\.txt
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
# Other people's code and build output, which some projects commit.
FOREIGN_FOLDERS = frozenset({".git", "node_modules", "vendor", "site-packages", "__pycache__", ".venv"})


def language_of(path: str) -> str:
    """Empty unless it is a source file."""
    _, dot, suffix = path.rpartition(".")
    return _LANGUAGES.get(suffix.lower(), "") if dot else ""


def is_manifest(path: str) -> bool:
    return bool(_MANIFEST.search(path))


def is_wanted(path: str) -> bool:
    """`path` is from the repository's root, with forward slashes."""
    return (
        (bool(language_of(path)) or is_manifest(path))
        and not path.endswith(".min.js")
        and FOREIGN_FOLDERS.isdisjoint(path.split("/"))
    )


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]
