"""Tells whether a conversation goes through Teamlore's proxy, which then does the hooks' work."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from teamlore.hooks.events import Event
from teamlore.hooks.link import LOOPBACK, Link, server_url

_KEY_START = "sk-mem-"


def is_proxied(link: Link, event: Event) -> bool:
    """Its model is at the server's address, or at another name for it that takes a Teamlore key."""
    url = key = None
    if event.client == "claude-code":
        url = os.environ.get("ANTHROPIC_BASE_URL")
        key = os.environ.get("ANTHROPIC_AUTH_TOKEN") or os.environ.get("ANTHROPIC_API_KEY")
    elif event.client == "codex":
        provider = _codex_provider(link, event)
        url = provider.get("base_url")
        key = os.environ.get(provider.get("env_key", "")) or provider.get("experimental_bearer_token")
    elif provider := event.payload.get("provider", {}):
        url, key = provider.get("base_url"), provider.get("key_start")
    return bool(url) and (str(key).startswith(_KEY_START) or _address(str(url)) == _address(server_url()))


def _codex_provider(link: Link, event: Event) -> dict[str, Any]:
    import tomllib

    config: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        config = tomllib.loads((Path(link.settings) / "config.toml").read_text("utf-8-sig"))
    name = config.get("model_provider", "openai")
    # A profile or an option may have chosen another.
    with suppress(OSError, ValueError, LookupError), event.transcript.open("rb") as file:
        name = json.loads(file.readline())["payload"]["model_provider"]
    built_in = {"base_url": config.get("openai_base_url"), "env_key": "OPENAI_API_KEY"}
    return dict(config.get("model_providers", {}).get(name, built_in if name == "openai" else {}))


def _address(url: str) -> tuple[str | None, int]:
    parts = urlsplit(url)
    host = "localhost" if parts.hostname in LOOPBACK else parts.hostname
    return host, parts.port or (443 if parts.scheme == "https" else 80)
