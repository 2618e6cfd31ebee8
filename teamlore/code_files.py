"""Which files of a repository go into its code graph. The client and the server decide alike."""

import hashlib
from collections.abc import Iterable

from teamlore.errors import TeamloreError, invalid
from teamlore.v1.graph_pb2 import CodeSync

MAX_FILE_BYTES = 1_000_000
MAX_LOCK_BYTES = 10_000_000
MAX_FILES = 100_000
MAX_TOTAL_BYTES = 500_000_000
MAX_PATH_LENGTH = 1000
PROBLEMS_SHOWN = 100
_SHORTEST_MINIFIED_LINE, _LEAST_MINIFIED_BYTES = 250, 1000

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
_LOCKS = frozenset(
    {"uv.lock", "poetry.lock", "cargo.lock", "package-lock.json", "yarn.lock", "pnpm-lock.yaml"}
)
# They say which libraries are used, or how imports find their files.
_MANIFESTS = _LOCKS | {
    *("pyproject.toml", "setup.cfg", ".python-version"),
    *("package.json", ".nvmrc", ".node-version"),
    *("go.mod", "cargo.toml", "rust-toolchain.toml", "vcpkg.json", "conanfile.txt"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "libs.versions.toml"),
}
# Other people's code. `vendor` may be a project's own, so it counts only with a package manager's mark.
FOREIGN_FOLDERS = frozenset({"node_modules", "site-packages", ".venv"})


def language_of(path: str) -> str:
    """Empty unless it is a source file."""
    _, dot, suffix = path.rpartition(".")
    return _LANGUAGES.get(suffix.lower(), "") if dot else ""


def file_name(path: str) -> str:
    """In lower case."""
    return path.rpartition("/")[2].lower()


def is_lock(path: str) -> bool:
    return file_name(path) in _LOCKS


def is_manifest(path: str) -> bool:
    name = file_name(path)
    if name.endswith(".txt"):
        return (
            name in _MANIFESTS
            or "requirements" in name
            or f"/{path.lower()}".endswith(f"/requirements/{name}")
        )
    return name in _MANIFESTS or (name.endswith(".json") and name.startswith(("tsconfig", "jsconfig")))


def is_wanted(path: str) -> bool:
    """By its name alone. `path` is from the repository's root, with forward slashes."""
    return bool(language_of(path) or is_manifest(path)) and not path.endswith(".min.js")


def is_plain_path(path: str) -> bool:
    return len(path) <= MAX_PATH_LENGTH and path.isprintable() and {"", ".", ".."}.isdisjoint(path.split("/"))


def why_unusable(path: str, size: int, content: bytes = b"") -> str:
    """Empty if it can be used. Ask without the content first, to spare reading it."""
    if not is_plain_path(path):
        return "its name is too long, or is not printable UTF-8"
    if not is_wanted(path) or not FOREIGN_FOLDERS.isdisjoint(path.split("/")):
        return "it is not the project's own source or manifest"
    if size > MAX_FILE_BYTES and size > (limit := MAX_LOCK_BYTES if is_lock(path) else MAX_FILE_BYTES):
        return f"it is larger than {limit:,} bytes"
    if b"\0" in content:
        return "it is binary, or UTF-16; save it as UTF-8"
    return "it is minified" if language_of(path) == "javascript" and _is_minified(content) else ""


def _is_minified(content: bytes) -> bool:
    """Mostly long lines with many brackets and few spaces. Long data or prose has one without the other."""
    long_lines = (line for line in content.splitlines() if len(line) >= _SHORTEST_MINIFIED_LINE)
    packed = (line for line in long_lines if 10 * line.count(b" ") < len(line) < 150 * line.count(b"("))
    code = content.partition(b"//# sourceMappingURL=data:")[0]
    return sum(map(len, packed)) > max(len(code) // 2, _LEAST_MINIFIED_BYTES)


def note_encoding(report: CodeSync, path: str, content: bytes) -> None:
    """A file that is not UTF-8 is indexed all the same, since most of its names are ASCII."""
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        cause = f"line {line} is not UTF-8, so it is indexed with some characters lost; save it as UTF-8"
        _add_problem(report, path, cause)


def check_size(files: int, total_bytes: int = 0) -> None:
    if files > MAX_FILES or total_bytes > MAX_TOTAL_BYTES:
        raise TeamloreError(
            "TOO_LARGE",
            f"a graph may have {MAX_FILES:,} files and {MAX_TOTAL_BYTES:,} bytes; "
            "list some folders in .teamloreignore",
        )


def require_source(paths: Iterable[str], problems: CodeSync) -> None:
    """The wrong folder must not empty a graph."""
    if not any(map(language_of, paths)):
        cause = f" ({problems.problems[0]})" if problems.problems else ""
        raise invalid(
            "found no Python, TypeScript, JavaScript, Go, Java, Rust, C or C++ source that can be used "
            f"and is not ignored{cause}, so nothing was changed"
        )


def note_problem(report: CodeSync, path: str, cause: str) -> None:
    report.skipped += 1
    _add_problem(report, path, cause)


def _add_problem(report: CodeSync, path: str, cause: str) -> None:
    if len(report.problems) < PROBLEMS_SHOWN:
        report.problems.append(
            f"{path[:MAX_PATH_LENGTH] if path.isprintable() else ascii(path[:100])}: {cause}"
        )


def add_problems(report: CodeSync, more: CodeSync) -> CodeSync:
    report.MergeFrom(more)
    del report.problems[PROBLEMS_SHOWN:]
    return report


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


def address_of(path: str, name: str) -> str:
    """How a symbol is written. A file has no name."""
    return f"{path}:{name}" if name else path
