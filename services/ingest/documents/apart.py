"""Converts documents in the worker process."""

import asyncio

from teamlore.errors import TeamloreError
from teamlore.rpc.service import Service
from teamlore.services.ingest.documents.converted import Converted, Refused
from teamlore.services.ingest.documents.converting import convert
from teamlore.worker import Worker

SECONDS = 60
MEMORY_BYTES = 2**30


class Converter(Service):
    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._worker = Worker("its reader", SECONDS, MEMORY_BYTES)

    async def stop(self) -> None:
        self._worker.stop()

    def convert(self, format_name: str, data: bytes) -> Converted:
        """For an import's thread."""
        try:
            return asyncio.run_coroutine_threadsafe(
                self._worker.run(convert, format_name, data), self._loop
            ).result()
        except TeamloreError as error:
            raise Refused(f"{error.message}; split the document") from None
