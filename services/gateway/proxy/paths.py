"""Which of a provider's routes are relayed.

Everybody shares the operator's account there, so a route is refused unless it is listed. None of these lists
what the account holds or administers it: a stored thing is reached only by its id, which its maker has.
"""

import re
from enum import Enum

from starlette.datastructures import Headers

from teamlore.errors import not_allowed

# The first part of a base URL. `proxy` stands for any client.
CLIENTS = (
    *("claude-code", "codex", "opencode", "codebuddy", "workbuddy"),
    *("dsh", "openclaw", "hermes", "cursor", "proxy"),
)


class Provider(Enum):
    ANTHROPIC = "anthropic"
    OPENAI = "openai"


def _routes(**by_method: list[str]) -> dict[str, re.Pattern[str]]:
    # An id starts with a letter or digit and has no escapes, so no path can climb or add a query.
    return {
        method: re.compile("|".join(paths).replace("ID", r"[A-Za-z0-9][\w.:@+-]*"), re.ASCII)
        for method, paths in by_method.items()
    }


_RELAYED = {
    Provider.ANTHROPIC: _routes(
        POST=["messages(/count_tokens)?", "messages/batches(/ID/cancel)?", "files"],
        GET=["models(/ID)*", "messages/batches/ID(/results)?", "files/ID(/content)?"],
        DELETE=["messages/batches/ID", "files/ID"],
    ),
    Provider.OPENAI: _routes(
        POST=[
            "chat/completions(/ID)?",
            "responses(/compact|/input_tokens|/ID/cancel)?",
            "conversations(/ID(/items)?)?",
            "completions|embeddings|moderations|files|batches(/ID/cancel)?",
            "images/(generations|edits|variations)|audio/(speech|transcriptions|translations)",
            "memories/trace_summarize|realtime/calls",
        ],
        GET=[
            "models(/ID)*",
            "chat/completions/ID(/messages)?",
            "responses/ID(/input_items)?",
            "conversations/ID(/items(/ID)?)?",
            "files/ID(/content)?|batches/ID",
        ],
        DELETE=["chat/completions/ID", "responses/ID", "conversations/ID(/items/ID)?", "files/ID"],
    ),
}


def api_path(tail: str) -> str:
    """What follows the instance, without `v1`: clients differ on whether the base URL has it."""
    return re.sub("^(v1/)+", "", tail.strip("/"))


def provider_of(client: str, path: str, headers: Headers) -> Provider:
    """Both have `models` and `files`; for those, the client's habits decide."""
    resource = path.partition("/")[0]
    if resource == "messages":
        return Provider.ANTHROPIC
    if resource not in ("models", "files") and _RELAYED[Provider.OPENAI]["POST"].fullmatch(path):
        return Provider.OPENAI
    is_anthropic = "anthropic-version" in headers or client == "claude-code"
    return Provider.ANTHROPIC if is_anthropic else Provider.OPENAI


def check_relayed(provider: Provider, method: str, path: str) -> None:
    routes = _RELAYED[provider].get(method)
    if not routes or not routes.fullmatch(path):
        raise not_allowed(
            "this route is not relayed: all users share one upstream account, so only calls to models, "
            "and to stored things by their ids, are. A base URL is http://HOST:PORT/CLIENT/INSTANCE"
        )
