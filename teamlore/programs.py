"""One part of a shell command, read so that two tries of the same thing can be told from two things."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

_MOST_WORDS = 200
_WORD = re.compile(r"""(?:'[^']*+'|"(?:[^"\\]++|\\.)*+"|\S)++""")
# What only starts another program.
_LAUNCHER = re.compile(
    r"""(?x)(?: (?:sudo|time|env|npx|bunx|uvx|nice|nohup|xvfb-run|xargs)(?:\ --?\w+)* | timeout\ \S+
    | (?:uv|poetry|pipenv|pdm|hatch|rye|conda)\ run(?:\ --?[\w-]+)* | (?:bundle|pnpm|yarn|npm)\ exec
    | (?:\S*/)?(?:python[\d.]*|py)\ -m | uv(?=\ pip\ ) | [A-Za-z_]\w*=(?:'[^']*'|"[^"]*"|\S)*+
    )\ (?=\S)"""
)
_SPELLINGS = {"pip3": "pip", "python3": "python", "gradlew": "gradle", "mvnw": "mvn", "py.test": "pytest"}
_SPELLINGS["docker-compose"] = "docker compose"
_SCRIPT_RUNNER = re.compile(r"npm|pnpm|yarn|bun|mise|composer|deno")
# The word after one of these says what it does.
_WITH_A_VERB = re.compile(
    rf"""(?x) {_SCRIPT_RUNNER.pattern}|git|go|cargo|make|just|task|rake|mix|dotnet|gradle|mvn|docker|podman
    | docker\ compose|kubectl|helm|terraform|pulumi|pip|uv|poetry|pipenv|conda|apt|apt-get|brew|dnf|yum|apk
    | bundle|rails|alembic|ruff|bazel|swift|flutter|gh|systemctl|rustup|nvm|pyenv|asdf|prisma|playwright
    | aws|az|gcloud|gem|python|node|bash|sh|ruby|php|django-admin|next|vite|nx|turbo|pod"""
)
_WITH_ANOTHER_VERB = re.compile(
    r"\w+ (?:compose|mod|manage\.py|artisan|pr|release|rollout|submodule)|(?:aws|az|gcloud) \S+"
)
_VERB = re.compile(r"[a-z][a-z:_-]*")
_TAKES_A_VALUE = re.compile(r"-[CfFnw]|--(?:file|filter|prefix|dir|cwd|namespace|context|profile)")

_TESTS = re.compile(r"(?<!la)(?<!at)test|\b(?:r?spec|jest|mocha|tox|nox|phpunit|cypress|e2e)\b")
_LINTS = re.compile(
    r"lint|fmt|\b(?:format|ruff|flake8|black|isort|prettier|vet|clippy|credo|rubocop|biome)\b"
)
_BUILDS = re.compile(
    r"build|compile|check|\b(?:tsc|mypy|pyright|gcc|g\+\+|clang|javac|rustc|cmake|ninja|verify|validate|ci"
    r"|precommit|pre-commit|package|doctor)\b|^(?:make|gradle|mvn)(?: all)?$"
)
_INSTALLS = re.compile(
    r"^(?!(?:helm|alembic|pulumi) )"  # these deploy or migrate
    r"\S+ (?:install|i|ci|add|remove|uninstall|update|upgrade|sync|lock|get|require|rebuild|dedupe|deps\S*"
    r"|mod \w+)$|^(?:yarn|bundle)$"
)
_PROBES = re.compile(
    r"""(?x) ^(?:curl|http|wget|ping|dig|nslookup|nc|lsof|ss|netstat|pg_isready|openssl\ s_client)\b
    | (?<![a-z])(?:status|health\w*|smoke|ps|current|show\w*|describe|logs?|list|ls|info|view|ping)\b
    | \ inspect\b | ^kubectl\ (?:get|wait)"""
)
_SENDS = re.compile(r" (?:-X ?(?:POST|PUT|PATCH|DELETE)|-d|--data\S*|-[oOT])\b")
_HOUSEKEEPING = re.compile(
    r"mkdir|rm|cp|mv|touch|chmod|chown|ln|export|unset|source|\.|set|p?kill|killall|wait|test|\[|\w+=.*"
)


class Purpose(Enum):
    TEST = auto()
    LINT = auto()
    BUILD = auto()  # also a check of types or settings
    INSTALL = auto()
    PROBE = auto()  # asks a running system how it is
    HOUSEKEEPING = auto()  # files, variables and processes
    OTHER = auto()


@dataclass(frozen=True)
class Program:
    text: str
    launch: str  # the variables and launchers before it, such as `CI=1 uv run`
    name: str  # such as `pytest`, `git push` or `npm build`
    arguments: tuple[str, ...]

    @classmethod
    def of(cls, part: str) -> "Program":
        start = 0
        while launcher := _LAUNCHER.match(part, start):
            start = launcher.end()
        first, *rest = _WORD.findall(part, start)[:_MOST_WORDS] or [""]
        file = first.strip("(){}").rpartition("/")[2]
        name = [_SPELLINGS.get(file, file)]
        wanted = _WITH_A_VERB.fullmatch(name[0])
        arguments: list[str] = []
        for word in rest:
            if not wanted or word.startswith("-") or (arguments and _TAKES_A_VALUE.fullmatch(arguments[-1])):
                arguments.append(word)
            elif not (word == "run" and _SCRIPT_RUNNER.fullmatch(name[0])):
                name.append(word.removeprefix("./"))
                wanted = _WITH_ANOTHER_VERB.fullmatch(" ".join(name))
        return cls(part, part[:start].strip(), " ".join(name), tuple(arguments))

    @cached_property
    def purpose(self) -> Purpose:
        if _HOUSEKEEPING.fullmatch(self.name):
            return Purpose.HOUSEKEEPING
        if self.name.startswith(("git ", "gh ")) or "<<" in self.text:
            return Purpose.OTHER
        if self.arguments[:1] in (("--version",), ("--help",), ("-h",)):
            return Purpose.OTHER
        if _PROBES.search(self.name if _TESTS.search(self.name) else self.action) and not _SENDS.search(
            self.text
        ):
            return Purpose.PROBE
        kinds = (_INSTALLS, _TESTS, _LINTS, _BUILDS)
        purposes = (Purpose.INSTALL, Purpose.TEST, Purpose.LINT, Purpose.BUILD)
        found = (purpose for kind, purpose in zip(kinds, purposes, strict=True) if kind.search(self.name))
        return next(found, Purpose.OTHER)

    @property
    def action(self) -> str:
        """Its name, with the plain word that follows an unknown program, as in `vault write`."""
        following = self.arguments[0] if self.arguments and " " not in self.name else ""
        is_verb = "." not in self.name and _VERB.fullmatch(following)
        return f"{self.name} {following}" if is_verb else self.name

    @property
    def is_check(self) -> bool:
        return self.purpose in (Purpose.TEST, Purpose.LINT, Purpose.BUILD)

    @property
    def targets(self) -> tuple[str, ...]:
        """Its arguments that are not options. An option's value may be among them."""
        return tuple(each.removeprefix("./") for each in self.arguments if not each.startswith("-"))
