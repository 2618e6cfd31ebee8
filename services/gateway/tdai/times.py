"""Times as TencentDB writes them: ISO 8601 in UTC, to the millisecond."""

from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp

from teamlore.errors import invalid
from teamlore.v1.asset_pb2 import Asset

Time = str | float | None  # a number counts milliseconds
_LAST_SECOND_COUNT = 1e11  # in the year 5138. As milliseconds it is in 1973


def parsed(time: Time, field: str) -> Timestamp | None:
    if not time:
        return None
    try:
        if isinstance(time, str):
            moment = datetime.fromisoformat(time.strip())
        else:
            moment = datetime.fromtimestamp(time / 1000 if time > _LAST_SECOND_COUNT else time, UTC)
        stamp = Timestamp()
        stamp.FromDatetime(moment)
    except (ValueError, OverflowError, OSError):
        raise invalid(f"{field} must be a time such as 2026-04-10T09:30:00Z") from None
    return stamp


def written(time: Timestamp) -> str:
    return time.ToDatetime().isoformat(timespec="milliseconds") + "Z"


def created(asset: Asset) -> Timestamp:
    """What was imported is older than its row."""
    return min(asset.create_time, asset.provenance.said_time, key=Timestamp.ToMicroseconds)


def dates(asset: Asset) -> dict[str, str]:
    return {"created_at": written(created(asset)), "updated_at": written(asset.provenance.said_time)}
