"""What a task changed: in files, or on the machine. And which of that it took back."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from teamlore.programs import Program, Purpose
from teamlore.services.ingest.distilling.work.edits import Edit
from teamlore.services.ingest.distilling.work.steps import Act, Outcome, Step

_MANIFEST = re.compile(
    r"""(?x)(?:^|/)(?:package\.json|requirements[^/]*\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)|Pipfile
    | Gemfile|go\.mod|Cargo\.toml|mix\.exs|pom\.xml|[\w.]*\.gradle(?:\.kts)?|composer\.json|pubspec\.yaml
    | [^/]*\.csproj)$"""
)
_SETTINGS = re.compile(
    r"""(?x) \.(?:ya?ml|toml|ini|cfg|conf|env|properties|json[c5]?|xml|plist|lock|mk|cmake|nix|tfvars)$
    | (?:^|/)(?:\.[^/]+|(?:Docker|Make|Just|Proc|Jenkins)file[^/]*|CMakeLists\.txt|VERSION|conftest\.py
        |settings\.py|[^/]*\.config\.\w+)$ | (?:^|/)(?:config|settings)/"""
)
_PROSE = re.compile(r"(?i)\.(?:md|mdx|rst|adoc)$")
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)test_|[._](?:test|spec)s?\.\w+$|Tests?\.\w+$"
)
_ALTERING = re.compile(
    r"""(?x)(?<![a-z])(?:up|down|(?:re)?start|stop|reload|(?:make)?migrat\w+|upgrade|downgrade|stamp|gen
    | (?:re)?generate|codegen|init\w*|setup|bootstrap|(?:re)?install|clean|clear|prune|purge|flush\w*|reset
    | seed\w*|load\w*|create\w*|drop\w*|delete|rm|add|config\w*|set|use|log-?in|auth|sso|pull|fetch|rebase
    | merge|submodule|lfs|deps|vendor|apply|enable|disable|refresh|sync|update|deploy|publish|release|rotate
    | renew|issue|revoke|restore|backup|(?:mysql|mongo)?dump|import|upload|tag|bump|version(?<=npm\ version)
    | push|write|put|scale|patch|promote|rollback|provision|sign|cp|link|unlock|proto\w*|ulimit|sysctl
    | ssh-keyscan|dos2unix|certbot|rsync|scp|venv|collectstatic|ansible-playbook|reindex)(?![a-z])
    | ^docker\ run | ^openssl\ (?:req|gen) | ^helm\ (?:install|package)"""
)
# A script of the project's own does whatever it was written for.
_SCRIPT = re.compile(r"^(?:make|just|task|rake) \S|\.(?:sh|ps1)$|(?:^| )(?:scripts?|bin|tools|hack)/")
# Keeping track of work changes nothing that a program could meet.
_PAPERWORK = re.compile(r"(?:git (?:add|commit|stash|rm|mv)|gh (?:pr|issue)|bd|jira|linear|glab|teamlore)\b")
_REMOVING = re.compile(r" (?:uninstall|remove)$")

_Mark = tuple[str, frozenset[str], frozenset[str]]  # of what, what came and what went


@dataclass(eq=False)
class Change:
    """An edit of one file, or one command."""

    step: Step
    edit: Edit | None = None
    program: Program | None = None
    taken_back: Step | None = None
    takes_back: bool = False

    @property
    def path(self) -> str:
        return self.edit.path if self.edit else ""

    @cached_property
    def added(self) -> list[str]:
        return self.edit.added if self.edit else []

    @cached_property
    def removed(self) -> list[str]:
        return self.edit.removed if self.edit else []

    @property
    def command(self) -> str:
        """As it can be run by itself. Empty for an edit."""
        if not self.program:
            return ""
        is_fed = "xargs" in self.program.launch
        return self.step.from_the_root(self.step.command if is_fed else self.program.text)

    @property
    def is_manifest(self) -> bool:
        return bool(_MANIFEST.search(self.path))

    @cached_property
    def is_code(self) -> bool:
        return bool(self.edit) and not (self.is_manifest or _SETTINGS.search(self.path) or self.is_prose)

    @property
    def is_prose(self) -> bool:
        return bool(_PROSE.search(self.path))

    @property
    def is_test(self) -> bool:
        return self.is_code and bool(_TEST_FILE.search(self.path))

    @property
    def is_install(self) -> bool:
        return self.program is not None and self.program.purpose == Purpose.INSTALL


def alters(program: Program) -> bool:
    """Whether its words say that it changes files or a system. Most commands that are unknown only ask."""
    if program.purpose in (Purpose.INSTALL, Purpose.HOUSEKEEPING):
        return program.name not in ("set", "wait", "test", "[") and "=" not in program.name
    if program.purpose != Purpose.OTHER or "<<" in program.text or _PAPERWORK.match(program.action):
        return False
    if {"--version", "--help", "--dry-run", "--list", "--get", "-l"}.intersection(program.arguments):
        return False
    if program.name in ("git config", "git tag", "git remote"):
        return len(program.targets) > (program.name != "git tag")
    is_ours = program.text.removeprefix(program.launch).lstrip().startswith(("./", "bin/", "scripts/"))
    return is_ours or bool(_ALTERING.search(program.action) or _SCRIPT.search(program.name))


def changes_by(steps: Sequence[Step]) -> list[list[Change]]:
    """For each step."""
    history = _History()
    return [history.add(step) for step in steps]


class _History:
    def __init__(self) -> None:
        self._by_mark: dict[_Mark, Change] = {}
        self._by_path: dict[str, list[Change]] = defaultdict(list)
        self._edits: list[list[Change]] = []  # by turn

    def add(self, step: Step) -> list[Change]:
        if step.act == Act.UNDO and step.outcome == Outcome.PASSED:
            for change in self._undone_by(step):
                change.taken_back = change.taken_back or step
        made = [*_made_by(step)]
        for change in made:
            subject, came, went = mark = _mark(change)
            if (came or went) and (opposite := self._by_mark.pop((subject, went, came), None)):
                opposite.taken_back, change.takes_back = opposite.taken_back or step, True
            else:
                self._by_mark[mark] = change
            if change.edit:
                self._by_path[change.path].append(change)
                if not self._edits or self._edits[-1][0].step.turn is not step.turn:
                    self._edits.append([])
                self._edits[-1].append(change)
        return made

    def _undone_by(self, step: Step) -> list[Change]:
        if step.files:
            return [change for path in step.files for change in self._by_path.pop(path, [])]
        if not step.command or step.command.startswith("git revert"):
            return self._edits.pop() if self._edits else []
        return [change for path in [*self._by_path] for change in self._by_path.pop(path)]


def _made_by(step: Step) -> Iterator[Change]:
    has_failed = step.outcome in (Outcome.FAILED, Outcome.DECLINED)
    # In a chain that failed at its check, all before the check has happened.
    if has_failed and not (step.outcome == Outcome.FAILED and step.programs and step.programs[-1].is_check):
        return
    yield from (Change(step, edit=edit) for edit in step.edits)
    if step.act == Act.RUN:
        yield from (Change(step, program=program) for program in step.programs if alters(program))


def _mark(change: Change) -> _Mark:
    if change.program and change.is_install:
        packages = frozenset(
            re.split(r"(?<=\w)[=<>~@]", each.strip("'\""))[0] for each in change.program.targets
        )
        is_removal = _REMOVING.search(change.program.name)
        return ("", frozenset(), packages) if is_removal else ("", packages, frozenset())
    return change.path, frozenset(change.added), frozenset(change.removed)
