"""Tokens that their issuer's format gives away, on the rule set that Kingfisher maintains.

Only its patterns are used. Its scanner is tuned to raise few alarms: it passes over a key whose companion
is elsewhere or that a comma follows, and takes quadratic time on some input. RE2 runs them in linear time.
"""

import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from teamlore.redaction import catalogue
from teamlore.redaction.rule import BASE64_RUN, Found, Rule
from teamlore.redaction.values import word_share


def _prefixed(kind: str, hints: str, token: str) -> Rule:
    return Rule(
        kind, hints, rf"(?P<secret>{token})", lambda match: not _is_words(match["secret"]), unmistakable=True
    )


def _is_words(token: str) -> bool:
    """A name that merely starts like a token, such as `sk-learn-compatible-estimator`."""
    body = re.sub(r"^[a-z]{1,6}[_.-]", "", token)
    return sum(map(str.isdigit, body)) < 4 and word_share(body) > 0.75


def _is_aws_secret(match: re.Match[str]) -> bool:
    value = match["secret"]
    return value not in (value.lower(), value.upper()) and word_share(value) < 0.6


# The set asks for exact lengths. The commonest tokens are also caught cut short, mistyped or in a new length.
COMMON_RULES = (
    Rule("teamlore-key", "sk-mem-", r"(?P<secret>sk-mem-[\w-]{32,})", unmistakable=True),
    Rule(
        "aws-key-id",
        "akia asia",
        r"(?P<secret>A(?<![A-Z0-9]A)[KS]IA[A-Z0-9]{16})(?![A-Za-z0-9])",
        unmistakable=True,
    ),
    Rule("aws-secret", BASE64_RUN, r"(?<![\w/+.-])(?P<secret>[A-Za-z0-9/+]{40})(?![\w/+=-])", _is_aws_secret),
    _prefixed("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"(?:gh[pousr]|github_pat)_\w{20,}"),
    _prefixed("gitlab-token", "glpat-", r"glpat-[\w-]{16,}"),
    _prefixed("slack-token", "xox xapp-", r"x(?:ox[abeprs]|app)-\d[\w-]{14,}"),
    _prefixed("stripe-key", "k_live_ k_test_ whsec_", r"(?<![a-z])(?:[sr]k_(?:live|test)|whsec)_\w{16,}"),
    _prefixed("anthropic-key", "sk-ant-", r"sk-ant-[\w-]{20,}"),
    _prefixed("api-key", "sk-", r"s(?<![A-Za-z0-9-]s)k-[\w-]{20,}"),
    _prefixed("google-key", "aiza ya29. gocspx-", r"(?<![A-Za-z0-9+])(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}"),
    _prefixed("npm-token", "npm_", r"npm_[A-Za-z0-9]{30,}"),
    Rule("jwt", "eyj", r"(?P<secret>e(?<![\w-]e)yJ[\w-]{8,}+(?:\.[\w=-]{8,}+){1,4})", unmistakable=True),
)

# Left out: public identifiers, and rules that take a whole URL, command or file where
# `credentials` removes the secret alone.
_UNUSED = re.compile(
    r"-(?:id|pub(?:lic)?(?:-api)?-key)$|^curl-|^private-key$|connection-string$|credential|^gcp-service-account$"
)
# How the set ends most patterns. In prose any punctuation, of any script, ends a token too.
_END_IN_CODE = r"""(?:\\?['"\x60]|[\s;]|\\[nr]|$)"""
_END_IN_PROSE = r"(?:[^\w-]|$)"

_HASH_OR_UUID = re.compile(r"[0-9a-fA-F-]+")
_CREDENTIAL_LABEL = re.compile(r"key|token|secret|pass|auth", re.IGNORECASE)
_REST_OF_TOKEN = re.compile(r"[\w-]*", re.ASCII)
_loading = threading.Lock()


def find(text: str) -> Iterator[Found]:
    with _loading:
        patterns = _load()
    # One byte for each character makes RE2's offsets the text's own.
    data = text.encode("ascii", "replace")
    for pattern, kind, group in patterns.likely_in(data):
        position = 0
        while match := pattern.search(data, position):
            start, end = match.span(group or next((n for n, g in enumerate(match.groups(), 1) if g), 0))
            position = end
            if _is_secret(text[start:end], label=text[match.start() : start]):
                rest = _REST_OF_TOKEN.match(text, end)
                position = rest.end() if rest else end
                yield Found(start, position, kind)


def _is_secret(value: str, label: str) -> bool:
    if _HASH_OR_UUID.fullmatch(value):  # A vendor's name nearby does not make a commit or an id a key.
        return bool(_CREDENTIAL_LABEL.search(label))
    return not _is_words(value)


class _Patterns:
    """The catalogue's patterns, each with its marker's name and the group that holds the secret."""

    def __init__(self) -> None:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        self._filter = re2.Filter()
        self._rules: list[tuple[Any, str, int]] = []
        patterns = []
        for entry in catalogue.entries():
            name = re.sub(r"^\w+\.(?:secrets/)?|\.\d+$", "", entry.id)
            # Invisible rules find a key's companions, such as a host. A path limits a rule to a type of file.
            if not entry.visible or entry.path or _UNUSED.search(name):
                continue
            pattern = entry.detection_regex.removeprefix("(?x)").replace(_END_IN_CODE, _END_IN_PROSE)
            pattern = re.sub(r",\d{4,}\}", ",}", pattern)  # RE2 counts repeats up to 1,000.
            patterns.append(pattern.encode())
            index = self._filter.Add(patterns[-1], options)
            kind = "-".join(word[:15] for word in name.split("-")[:6])
            self._rules.append((self._filter.re(index), kind, entry.betterleaks_secret_group or 0))
        self._filter.Compile()
        # The filter goes by a pattern's fixed words. Those that have none share one pass instead.
        self._wordless = set(self._filter.Match(b"", potential=True) or ())
        self._any_wordless = re2.compile(b"|".join(b"(?:%b)" % patterns[n] for n in self._wordless), options)

    def likely_in(self, data: bytes) -> list[tuple[Any, str, int]]:
        likely = set(self._filter.Match(data, potential=True) or ())
        if not self._any_wordless.search(data):
            likely -= self._wordless
        return [self._rules[index] for index in sorted(likely)]


_load = cache(_Patterns)
