"""Asks a model for a task's findings."""

from dataclasses import dataclass

from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.model import Finding, Task
from teamlore.settings import Settings
from teamlore.v1.auth_pb2 import Principal


class ModelFailed(Exception):
    """No usable answer, so the task has to be tried again. The message has none of the model's words."""

    def __init__(self, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class OverCap(Exception):
    """The team has used its tokens for today."""


@dataclass(frozen=True)
class Written:
    findings: list[Finding]
    malformed: int  # claims that lacked a field


class Writer:
    def __init__(self, means: Means, settings: Settings) -> None:
        self.model = ""  # empty if none is configured

    async def find(self, owner: Principal, task: Task) -> Written:
        return Written([], 0)

    async def close(self) -> None:
        pass
