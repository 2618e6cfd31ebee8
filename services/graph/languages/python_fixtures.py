"""How pytest hands out fixtures."""

import re

_FIXTURE = re.compile(r"@\s*(?:\w+\.)*(?:yield_)?fixture\b(?!\.)")
_RENAMED = re.compile(r"""\bname\s*=\s*["'](\w+)["']""")
_PARAMETRIZED = re.compile(r"""@[\w.]*\bparametrize\(\s*(?:argnames\s*=\s*)?("[^"]*"|'[^']*'|[(\[][^)\]]*)""")
_INDIRECT = re.compile(r"\bindirect\s*=\s*(True|[(\[][^)\]]*)")
_USED = re.compile(r"@[\w.]*\busefixtures\(")
_QUOTED = re.compile(r"""["'](\w+)["']""")
_WORD = re.compile(r"\w+")


class Pytest:
    word = b"fixture"

    def is_test(self, function: str) -> bool:
        return function.startswith("test")

    def offered(self, function: str, decorators: list[str]) -> str:
        for decorator in decorators:
            if _FIXTURE.match(decorator):
                return renamed[1] if (renamed := _RENAMED.search(decorator)) else function
        return ""

    def requested(self, parameters: list[str], decorators: list[str]) -> list[str]:
        given: set[str] = set()
        used: list[str] = []
        for decorator in decorators:
            if _USED.match(decorator):
                used += _QUOTED.findall(decorator)
            elif names := _PARAMETRIZED.match(decorator):
                indirect = set(_WORD.findall(found[1] if (found := _INDIRECT.search(decorator)) else ""))
                if "True" not in indirect:
                    given |= set(_WORD.findall(names[1])) - indirect
        return [name for name in (*parameters, *used) if name not in given]

    def shared_by(self, path: str) -> list[str]:
        folders = path.split("/")[:-1]
        return ["/".join([*folders[:depth], "conftest.py"]) for depth in range(len(folders), -1, -1)]
