"""What becomes of a conversation whose attempt failed."""

import logging
from typing import Any

from sqlalchemy import Row

from teamlore.errors import TeamloreError
from teamlore.services.ingest.distilling.leasing import Progress
from teamlore.services.ingest.distilling.llm.writer import ModelFailed

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 7  # they span about half a minute, unless the model asks for more
ATTEMPTS_AT_A_FAULT = 3  # a turn that was purged meanwhile fails one, and a fault fails them all
FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 3600
OUTAGE_RETRY_SECONDS = 2


def is_outage(error: Exception) -> bool:
    return isinstance(error, TeamloreError) and error.code == "UNAVAILABLE"


def after_failure(job: Row[Any], error: Exception) -> Progress:
    if is_outage(error):
        # No fault of this conversation's, so it costs no attempt.
        return Progress(
            job,
            job.resume_at,
            job.attempts,
            str(error),
            retry_seconds=OUTAGE_RETRY_SECONDS,
            holds_the_rest=True,
        )
    progress = Progress(job, job.resume_at, job.attempts + 1, _reason(error))
    backoff = FIRST_RETRY_SECONDS * 2 ** min(job.attempts, MOST_ATTEMPTS)
    if isinstance(error, ModelFailed):
        log.warning("the distilling model failed", extra={"facts": {"reason": progress.problem}})
        progress.retry_seconds = min(max(backoff, error.retry_seconds), LONGEST_RETRY_SECONDS)
        progress.holds_the_rest = error.retry_seconds > 0
        progress.is_stopped = progress.attempts >= MOST_ATTEMPTS
    else:
        log.warning("a conversation could not be distilled", exc_info=error)
        progress.retry_seconds = backoff
        progress.is_stopped = progress.attempts >= ATTEMPTS_AT_A_FAULT
    return progress


def _reason(error: Exception) -> str:
    """It is stored, so it takes no message that could quote a turn."""
    if isinstance(error, ModelFailed):
        return str(error)
    if isinstance(error, TimeoutError):
        return "it took too long"
    name = error.reason if isinstance(error, TeamloreError) else type(error).__name__
    return f"a step failed with {name}; the server's log says where"
