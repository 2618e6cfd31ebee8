"""Reads the files of a labelled set."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from teamlore.errors import invalid

Line = TypeVar("Line", bound=BaseModel)


def read_lines(path: Path, model: type[Line]) -> list[Line]:
    records = []
    for number, line in enumerate(path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1):
        try:
            if line.strip():
                records.append(model.model_validate_json(line))
        except ValidationError as error:
            first = error.errors()[0]
            raise invalid(
                ": ".join([f"{path}, line {number}", *map(str, first["loc"]), first["msg"]])
            ) from None
    return records
