"""A small typed client for Teamlore's public API, over the gateway's HTTP address."""

from typing import TYPE_CHECKING

from teamlore.client.checkouts import repository_of
from teamlore.client.synchronous import Client
from teamlore.errors import TeamloreError

__all__ = ["AsyncClient", "Client", "TeamloreError", "repository_of"]

if TYPE_CHECKING:
    from teamlore.client.asynchronous import AsyncClient
else:

    def __getattr__(name: str) -> type:
        """AsyncClient loads asyncio, which a command has no use for."""
        if name != "AsyncClient":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from teamlore.client.asynchronous import AsyncClient

        return AsyncClient
