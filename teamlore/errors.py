"""The one error type that crosses service boundaries and reaches clients."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from teamlore.v1.auth_pb2 import Principal

# The gRPC code and HTTP status of each reason.
STATUSES = {
    "KEY_MISSING": ("UNAUTHENTICATED", 401),
    "KEY_INVALID": ("UNAUTHENTICATED", 401),
    "NOT_ALLOWED": ("PERMISSION_DENIED", 403),
    "NOT_FOUND": ("NOT_FOUND", 404),
    "ALREADY_EXISTS": ("ALREADY_EXISTS", 409),
    "INVALID_ARGUMENT": ("INVALID_ARGUMENT", 400),
    "TEAM_REQUIRED": ("INVALID_ARGUMENT", 400),
    "TOO_LARGE": ("RESOURCE_EXHAUSTED", 413),
    "WRONG_STATE": ("FAILED_PRECONDITION", 400),
    "ETAG_MISMATCH": ("ABORTED", 409),
    "MERGE_CONFLICT": ("ABORTED", 409),
    "RATE_LIMITED": ("RESOURCE_EXHAUSTED", 429),
    "UNAVAILABLE": ("UNAVAILABLE", 503),
    "OVERLOADED": ("UNAVAILABLE", 503),
    "DEADLINE_EXCEEDED": ("DEADLINE_EXCEEDED", 504),
    "UNKNOWN_METHOD": ("UNIMPLEMENTED", 404),
    "INTERNAL": ("INTERNAL", 500),
}
DOMAIN = "teamlore"


class TeamloreError(Exception):
    """A failure with a stable `reason` from errors.proto and a message for people."""

    def __init__(self, reason: str, message: str, retry_seconds: int = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.retry_seconds = retry_seconds  # how long a caller who was turned away should wait
        self.who: Principal | None = None  # the holder of a refused credential, for the audit log
        self.code, self.http_status = STATUSES.get(reason, STATUSES["INTERNAL"])


def invalid(message: str) -> TeamloreError:
    return TeamloreError("INVALID_ARGUMENT", message)


def not_found(message: str) -> TeamloreError:
    return TeamloreError("NOT_FOUND", message)


def not_allowed(message: str) -> TeamloreError:
    return TeamloreError("NOT_ALLOWED", message)


def unavailable(message: str) -> TeamloreError:
    return TeamloreError("UNAVAILABLE", message)
