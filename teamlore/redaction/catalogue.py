"""Kingfisher's rules. Asking it for them builds its whole scanner, so the answer is kept in a file."""

import os
from contextlib import suppress
from pathlib import Path

import kingfisher_sdk
import msgspec
from platformdirs import user_cache_path


class Entry(msgspec.Struct):
    """The fields have Kingfisher's names."""

    id: str
    visible: bool
    path: str | None
    detection_regex: str
    betterleaks_secret_group: int | None = None


def entries() -> list[Entry]:
    # Not read through `Settings`, whose import takes a worker longer than loading the rules does.
    folder = Path(os.environ.get("TEAMLORE_CACHE") or user_cache_path("teamlore")).expanduser()
    file = folder / f"kingfisher-{kingfisher_sdk.__version__}.json"
    with suppress(OSError, msgspec.DecodeError):
        if kept := msgspec.json.decode(file.read_bytes(), type=list[Entry]):
            return kept
    rules = kingfisher_sdk.Rules(confidence="medium")
    found = [msgspec.convert(rules.detail(summary["id"]), Entry) for summary in rules.metadata()]
    with suppress(OSError):  # A folder that cannot be written costs only time.
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(msgspec.json.encode(found))  # Half a file is not JSON, so it is never used.
    return found
