"""A small typed client for Teamlore's public API, over the gateway's HTTP address."""

from typing import TYPE_CHECKING

from teamlore.client.checkouts import repository_of
from teamlore.errors import TeamloreError

__all__ = ["AsyncClient", "Client", "TeamloreError", "repository_of"]

if TYPE_CHECKING:
    from teamlore.client.asynchronous import AsyncClient
    from teamlore.client.synchronous import Client
else:

    def __getattr__(name: str) -> type:
        """A command has no use for asyncio, and a hook has no time for httpx."""
        if name == "Client":
            from teamlore.client.synchronous import Client

            return Client
        if name != "AsyncClient":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from teamlore.client.asynchronous import AsyncClient

        return AsyncClient
