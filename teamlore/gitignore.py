"""The rules of one folder's ignore files."""

import re
from contextlib import suppress

import re2
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from teamlore.errors import invalid

_EVERYTHING_INSIDE = re.compile(r"/\*\*(/? *)$")


class Rules:
    """As git does, it judges a file or folder by its own path, and leaves those above it to the caller.

    pathspec's own matching also takes what is inside a match, which differs once a rule has an exception.
    """

    def __init__(self, content: bytes) -> None:
        options = re2.Options()
        options.log_errors, options.max_mem = False, 64 * 2**20
        self._patterns = re2.Set.SearchSet(options)  # the rules may be anyone's, and RE2 never backtracks
        self._verdicts: list[bool | None] = []
        for line in content.decode("utf-8-sig", "replace").splitlines():
            with suppress(ValueError, re2.error):  # to git, a broken pattern matches nothing
                pattern, verdict = GitIgnoreSpecPattern.pattern_to_regex(
                    _EVERYTHING_INSIDE.sub(r"/**/*\1", line)
                )
                if pattern:
                    self._patterns.Add(f"{pattern}$")
                    self._verdicts.append(verdict)
        try:
            self._patterns.Compile()
        except re2.error:
            raise invalid("an ignore file has too many rules") from None

    def ignore(self, path: str) -> bool | None:
        """None if no rule speaks of it. A folder's path ends in a slash."""
        matches = self._patterns.Match(path.encode(errors="replace"))
        return self._verdicts[max(matches)] if matches else None
