"""Makes a step ready to store: without secrets, described, and marked so that a retry is known."""

from dataclasses import dataclass
from zlib import crc32

from teamlore import clock, ids
from teamlore.errors import TeamloreError, invalid
from teamlore.messages import word_for
from teamlore.redaction import redact
from teamlore.services.ingest.short_term.calls import MOST_PLAN_ENTRIES, describe_call
from teamlore.services.ingest.short_term.outcomes import describe_outcome
from teamlore.services.ingest.short_term.wording import line_of, without_links
from teamlore.transcripts import recalls_memory, without_injected
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.auth_pb2 import Team

STEP_BYTES = 8_000_000
NAME_LENGTH = 200
NOTE_LENGTH = 500  # of a note, this much is shown without fetching it


@dataclass(frozen=True)
class Draft:
    mark: str
    description: pb.TaskStep
    input: bytes
    text: bytes
    at: int
    session_key: int
    repository_key: int
    turn_id: str = ""
    turn_number: int | None = None


def check(new: pb.NewStep, place: int) -> None:
    if new.ByteSize() > STEP_BYTES and len(new.input.encode()) + len(new.text.encode()) > STEP_BYTES:
        message = f"step {place} has more than {STEP_BYTES:,} bytes, so nothing was stored; send it in parts"
        raise TeamloreError("TOO_LARGE", message)
    if max(len(new.tool), len(new.call_id)) > NAME_LENGTH:
        raise invalid(f"step {place}: tool and call_id must be at most {NAME_LENGTH} characters")
    if is_call(new) and not new.tool.strip():
        raise invalid(f"step {place} names no tool; a note needs a kind")
    if not is_call(new) and not new.text.strip():
        raise invalid(f"step {place} is a note with no text")


def is_call(new: pb.NewStep) -> bool:
    return new.kind in (pb.STEP_KIND_UNSPECIFIED, pb.STEP_KIND_TOOL)


def is_recalled(new: pb.NewStep) -> bool:
    if is_call(new):
        return recalls_memory(new.tool, new.input)
    return not without_injected(new.text).strip()


def mark_of(new: pb.NewStep, team_id: str, author_id: str, session: str, key: str) -> str:
    """Some models use a call id twice, so the content counts, but only 24 bits of it: it may hold secrets."""
    content = crc32(new.text.encode(), crc32(new.input.encode())) & 0xFFFFFF
    return ids.fingerprint("step", team_id, author_id, session, key, new.tool, f"{content} {len(new.text)}")


def time_of(new: pb.NewStep) -> int:
    """Never ahead, or it would outlast retention."""
    return min(new.time.ToMicroseconds(), clock.now()) if new.HasField("time") else clock.now()


def clean(new: pb.NewStep, team: Team) -> int:
    """In place. Returns how many secrets were removed."""
    removed = 0
    for field in ("tool", "call_id", "input", "text"):
        text, count = redact(
            without_injected(getattr(new, field)),
            emails=team.redact_emails,
            internal_addresses=team.redact_internal_addresses,
        )
        setattr(new, field, text)
        removed += count
    return removed


def describe(new: pb.NewStep) -> pb.TaskStep:
    """Of a step that is clean."""
    lines = new.text.count("\n") + (new.text[-1:] not in ("", "\n"))
    step = pb.TaskStep(kind=new.kind or pb.STEP_KIND_TOOL, call_id=new.call_id, lines=lines)
    if not is_call(new):
        step.action = line_of(without_links(new.text[: NOTE_LENGTH * 8]), NOTE_LENGTH)
        step.summary = f"{word_for(pb.StepKind, step.kind)}: {step.action}"
        if step.kind == pb.STEP_KIND_NEXT:
            entries = [line for line in new.text.splitlines() if line.strip()][:MOST_PLAN_ENTRIES]
            step.plan.extend(
                pb.PlanEntry(text=line_of(line, NOTE_LENGTH).removeprefix("- ")) for line in entries
            )
        return step
    step.tool, step.failed = line_of(new.tool, NAME_LENGTH), new.failed
    describe_outcome(step, describe_call(step, new.input, new.text), new.text)
    verdict = "failed" if step.failed else "" if step.outcome and not _is_run(step) else "ok"
    step.summary = f"{step.action} → {': '.join(filter(None, [verdict, step.outcome]))}"
    return step


def _is_run(step: pb.TaskStep) -> bool:
    return step.activity == pb.ACTIVITY_RUN
