"""What a shell command does, as far as its words tell."""

import re

from teamlore.v1 import short_term_pb2 as pb

_LONGEST = 4000
_LONGEST_READ = 300
_QUOTED = re.compile(r"""'[^']*+'|"(?:[^"\\]++|\\.)*+\"""", re.DOTALL)
_PART = re.compile(rf"(?:{_QUOTED.pattern}|\\.|[<>]&|&>|[^;&|\n])++", re.DOTALL)
_OPENING_CD = re.compile(r"""\s*cd\s+("[^"]*"|'[^']*'|[^\s;&]+)\s*(?:&&|;|\n)""")
_HARMLESS_REDIRECTION = re.compile(r"[\d&]?> ?(?:&\d|/dev/null)")
_LOOKS = re.compile(
    r"""(?x)(?:
      cat|head|tail|less|nl|ls|tree|find|fd|grep|egrep|rg|ag|sed|awk|cut|sort|uniq|tr|wc|jq|yq|diff
    | stat|file|du|pwd|cd|echo|printf|true|which|type|sleep|date|env|ps
    | xargs\ (?:-\S+\ )*(?:grep|rg|ls|cat|wc)
    | git\ (?:-C\ \S+\ |--no-pager\ )*(?:status|diff|log|show|blame|grep|ls-\w+|rev-\w+|cat-file
        |merge-base|reflog|(?:branch|remote)(?:\ -[arv]+|\ --show-current|\ --list.*)*$)
    | gh\ \w+\ (?:view|list|diff)
    )(?:\ |$)"""
)
_WRITES = re.compile(
    r"""(?x)(?:cat|echo|printf)\ [^>]*+>>?\ ?(?P<into>[^\s<]+) | tee\ (?:-a\ )?(?P<teed>[^\s<]+)
    | (?:sed|perl)\ (?:-\w+\ )*-\w*i.*\ (?P<edited>\S+)$"""
)
_READS = re.compile(r"(?:cat|head|tail|nl|sed -n) (?:.* )?([\w./@+-]*[./][\w.+-]+)$")
_LANDMARK = re.compile(
    r"(?<![/\w])(?:\w*test|\w*lint|spec|check|build|compile|make|tsc|mypy|ruff|vet|clippy|tox|deploy|migrate"
    r"|commit|push|merge|pr create)\b(?![./])"
)
_HOUSEKEEPING = ("mkdir ", "rm ", "cp ", "mv ", "touch ", "chmod ", "git add ")
_ALTERS = re.compile(r">| -(?:delete|exec)\b")


def without_cd(command: str) -> str:
    opening = _OPENING_CD.match(command)
    return command[opening.end() if opening else 0 :].strip()


def folder_entered(command: str) -> str:
    opening = _OPENING_CD.match(command)
    return opening[1].strip("\"'") if opening else ""


def effect_of(command: str) -> tuple[pb.Activity.ValueType, list[str]]:
    """And the files that it writes or, if it only looks, those that it prints."""
    parts = _parts(command)
    writes = [found for part in parts if (found := _WRITES.match(_QUOTED.sub("''", part)))]
    files = [file for found in writes if (file := found[found.lastgroup or 0]) != "''"]
    if len(programs_run(command)) > len(writes):
        return pb.ACTIVITY_RUN, files
    if writes:
        return pb.ACTIVITY_CHANGE, files
    return pb.ACTIVITY_EXPLORE, [found[1] for part in parts if (found := _READS.match(part[:_LONGEST_READ]))]


def programs_run(command: str) -> frozenset[str]:
    """Its parts that do more than look, so that `make test 2>&1 | tail` is another try of `make test`."""
    return frozenset(acting_parts(command))


def acting_parts(command: str) -> list[str]:
    """The same, in order."""
    return [part for part in _parts(command) if not _LOOKS.match(part) or _alters(_QUOTED.sub("''", part))]


def writes_a_file(part: str) -> bool:
    return bool(_WRITES.match(_QUOTED.sub("''", part)))


def is_landmark(command: str) -> bool:
    """Whether it checks or delivers work, as opposed to preparing it."""
    parts = (part for part in programs_run(command) if not part.startswith(_HOUSEKEEPING))
    return any(_LANDMARK.search(_QUOTED.sub("", part)) for part in parts)


def may_hide_failure(command: str) -> bool:
    """Whether its exit code may be that of another part than the one that failed."""
    return bool(re.search(r"[|;\n]", _QUOTED.sub("", command[:_LONGEST])))


def _alters(part: str) -> bool:
    return bool(_ALTERS.search(part) or _WRITES.match(part))


def _parts(command: str) -> list[str]:
    """Up to the end of the line that opens a here-document."""
    before, opener, after = command[:_LONGEST].partition("<<")
    found = _PART.findall(before + opener + after.partition("\n")[0])
    parts = (" ".join(_HARMLESS_REDIRECTION.sub("", part).split()) for part in found)
    return [part for part in parts if part and not part.startswith("#")]
