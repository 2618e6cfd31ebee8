"""Which provider a route is for, and whether it is relayed.

Everybody shares the operator's account there, so nobody may administer it or list what it holds.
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


_OF_OPENAI = {
    *("chat", "completions", "responses", "conversations", "embeddings", "moderations", "batches"),
    *("images", "audio", "memories", "realtime"),
}
# Each is reached by its id, which its maker has.
_UNLISTED = {"completions", "responses", "conversations", "files", "batches"}
_OF_THE_ACCOUNT = {
    *("organization", "organizations", "projects", "compliance", "dashboard", "usage", "webhook_endpoints"),
    *("agents", "assistants", "threads", "sessions", "chatkit", "memory_stores", "vector_stores", "dreams"),
    *("skills", "containers", "environments", "deployments", "deployment_runs", "tunnels", "vaults"),
    *("user_profiles", "fine_tuning", "evals", "videos", "voice_consents"),
    # Of gateways and local servers that stand in front of a model.
    *("admin", "api", "key", "keys", "user", "team", "spend", "global", "config", "model", "credentials"),
}
# Each part starts with a letter or digit and has no escapes, so no path can climb or add a query.
_PLAIN = re.compile(r"[A-Za-z0-9][\w.:@+-]*+(?:/[A-Za-z0-9][\w.:@+-]*+)*+", re.ASCII)


def api_path(tail: str) -> str:
    """What follows the instance, without `v1`: clients differ on whether the base URL has it."""
    return re.sub("^(v1/)+", "", tail.strip("/"))


def provider_of(client: str, path: str, headers: Headers) -> Provider:
    """For a route that both have, or neither, the client's habits decide."""
    resource = path.partition("/")[0]
    if resource in _OF_OPENAI:
        return Provider.OPENAI
    is_anthropic = resource == "messages" or "anthropic-version" in headers or client == "claude-code"
    return Provider.ANTHROPIC if is_anthropic else Provider.OPENAI


def check_relayed(method: str, path: str) -> None:
    if not _PLAIN.fullmatch(path):
        raise not_allowed("this path is not relayed. A base URL is http://HOST:PORT/CLIENT/INSTANCE")
    parts = [re.split("[.:]", part)[0] for part in path.lower().split("/")]
    if parts[0] == "models":
        is_refused = method == "DELETE"
    else:
        is_refused = not _OF_THE_ACCOUNT.isdisjoint(parts) or (method != "POST" and parts[-1] in _UNLISTED)
    if is_refused:
        raise not_allowed(
            "this route is not relayed: all users share one upstream account, so none may administer it "
            "or list what it holds"
        )
