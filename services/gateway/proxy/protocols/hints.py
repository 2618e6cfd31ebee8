"""What a client says of itself. It is the caller's own claim, and never decides access."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct, field

from teamlore.services.gateway.proxy.protocols.adapter import Message, Side
from teamlore.services.gateway.proxy.protocols.wire import Fields, optional, prose, string
from teamlore.transcripts import storable

# A subagent's session is `PARENT/NAME`, so these name its parent before itself.
_SESSION_HEADERS = (
    "teamlore-session",
    "x-conversation-id",
    "x-parent-session-id",
    "x-session-id",
    "x-claude-code-session-id",
    "x-deepseek-harness-session-id",
    "x-chat-id",
    "x-thread-id",
    "session-id",
    "session_id",
    "x-opencode-session-id",
)
_HOUSEKEEPING_THREADS = ("memory_consolidation", "system", "compact", "guardian")
# How a client's own request opens, in its system prompt or its last text.
_SIDE_SYSTEMS = ("You are a title generator", "You are a context summarization agent")
_SIDE_REQUESTS = (
    "CRITICAL: Respond with TEXT ONLY",
    "Your task is to create a detailed summary of",
    "[SUGGESTION MODE",
    "The user stepped away and is coming back",
    "Perform a web search for the query:",
    "You are performing a CONTEXT CHECKPOINT COMPACTION",
)
_TITLE = re.compile(
    r"\b(?:session|conversation)\b.{0,40}\btitle\b|\btitle\b.{0,60}\b(?:session|conversation)\b"
)
# As OpenCode, Claude Code and Codex write it.
_DIRECTORIES = (
    re.compile(r"Working directory: ([^\n]+)"),
    re.compile(r"Primary working directory: ([^\n]+)"),
    re.compile(r"<cwd>([^<\n]+)</cwd>"),
)
_BRANCH = re.compile(r"\nCurrent branch: (\S+)")
_LONGEST = 1_000


@dataclass
class Hints:
    session: str
    subagent: bool
    # The client asks for itself, as for a title or a summary.
    side_call: bool
    directory: str
    branch: str
    repository: str
    commit: str

    @property
    def named(self) -> bool:
        return bool(self.session)


class _Workspace(Struct):
    associated_remote_urls: dict[str, str] | None = None
    latest_git_commit_hash: str | None = None


class _CodexTurn(Struct):
    request_kind: str | None = None
    thread_source: str | None = None
    workspaces: dict[str, _Workspace] = field(default_factory=dict)


def read_hints(request: Fields, headers: Mapping[str, str], messages: Sequence[Message]) -> Hints:
    client = optional(request.get("client_metadata"), dict)
    described = headers.get("x-codex-turn-metadata") or string(client.get("x-codex-turn-metadata"))
    turn = optional(described, _CodexTurn)
    system = prose(request.get("system") or request.get("instructions"))
    directory, branch = _surroundings(system, messages)
    root, workspace = next(iter(turn.workspaces.items()), ("", _Workspace()))
    remotes = workspace.associated_remote_urls or {}
    thread = turn.thread_source or client.get("thread_source") or headers.get("x-openai-subagent")
    side_call = (
        turn.request_kind in ("compaction", "prewarm", "memory")
        or thread in _HOUSEKEEPING_THREADS
        or headers.get("x-openai-subagent") in _HOUSEKEEPING_THREADS
        or headers.get("x-openai-memgen-request") == "true"
        or headers.get("x-deepseek-harness-compact") == "1"
        or _asks_for_itself(request, headers, system, messages)
    )
    session, subagent = _session(request, headers) or string(client.get("session_id")), _subagent(headers)
    return Hints(
        session=label(f"{session}/{subagent}" if session and subagent else session),
        subagent=bool(subagent),
        side_call=side_call,
        directory=label(directory or root),
        branch="" if branch == "HEAD" else label(branch),
        repository=label(remotes.get("origin") or next(iter(remotes.values()), "")),
        commit=label(workspace.latest_git_commit_hash or ""),
    )


def label(text: str) -> str:
    return storable(text.strip()[:_LONGEST])


def _session(request: Fields, headers: Mapping[str, str]) -> str:
    for name in _SESSION_HEADERS:
        if session := headers.get(name, "").strip():
            return session
    user = string(optional(request.get("metadata"), dict).get("user_id"))
    return string(optional(user, dict).get("session_id"))


def _subagent(headers: Mapping[str, str]) -> str:
    if "x-parent-session-id" in headers:
        return headers.get("x-session-id") or "subagent"
    if "x-openai-subagent" in headers or "x-codex-parent-thread-id" in headers:
        return headers.get("thread-id") or "subagent"
    return headers.get("x-claude-code-agent-id", "")


def _surroundings(system: str, messages: Sequence[Message]) -> tuple[str, str]:
    """The directory and the branch that were named last. What was typed and what tools return name none."""
    directory = branch = ""
    for message in [Message(Side.SYSTEM, [system]), *messages]:
        for text in message.texts if message.side is not Side.MODEL else ():
            if message.side is Side.SYSTEM or text.startswith(("<system-reminder>", "<environment_context>")):
                for pattern in _DIRECTORIES:
                    directory = named[1] if (named := pattern.search(text)) else directory
                if (status := text.find("gitStatus")) >= 0 and (named := _BRANCH.search(text, status)):
                    branch = named[1]
    return directory, branch


def _asks_for_itself(
    request: Fields, headers: Mapping[str, str], system: str, messages: Sequence[Message]
) -> bool:
    last = next(
        (index for index in reversed(range(len(messages))) if messages[index].side is Side.USER), None
    )
    if last is None:
        return False
    if messages[0].side is Side.SYSTEM:
        system = system or "".join(messages[0].texts[:1])
    if system.startswith(_SIDE_SYSTEMS) or "".join(messages[last].texts[-1:]).startswith(_SIDE_REQUESTS):
        return True
    if any(message.closed for message in messages[last + 1 :]):
        return True
    # Claude Code caches a turn to its end, and a call of its own only as far as it shares with a turn.
    is_marked = any(message.marked for message in messages[last:])
    is_claude_code = headers.get("user-agent", "").startswith("claude-cli/")
    if is_claude_code and not is_marked and last and messages[last - 1].marked:
        return True
    if len(request.get("tools", b"")) > len(b"null") or is_marked:
        return False
    is_quick = optional(request.get("thinking"), dict).get("type") == "disabled"
    return (
        system.startswith("x-anthropic-billing-header")
        or (is_claude_code and optional(request.get("max_tokens"), int) == 1)
        or (is_quick and ("x-claude-code-session-id" in headers or bool(_TITLE.search(system[:200].lower()))))
    )
