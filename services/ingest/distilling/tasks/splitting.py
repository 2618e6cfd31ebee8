"""Splits a conversation into tasks."""

from collections.abc import Sequence

from teamlore.services.ingest.distilling.model import Task
from teamlore.v1.asset_pb2 import Asset


def split_tasks(turns: Sequence[Asset]) -> list[Task]:
    """Later turns never move an earlier boundary, and splitting from any boundary on gives the same tasks."""
    return [Task(turns)]
