"""What in an agent's conversation is a person's, and what is not.

History files, the proxy and hooks share this. It imports little, because a hook must start quickly.
"""

import re

# How a summary opens that stands for the conversation before it.
_SUMMARIES = (
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "The conversation history before this point was compacted",
    "[CONTEXT COMPACTION",
    "[CONTEXT SUMMARY]",
)
# How a text opens that a client writes in the user's role.
_NOT_TYPED = (
    *_SUMMARIES,
    # Claude Code
    "[Request interrupted",
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "<session-start-hook>",
    "<tick>",
    "Stop hook feedback:",
    "Caveat: The messages below were generated",
    "Base directory for this skill:",
    # Codex
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<user_shell_command>",
    "<user_action>",
    "<skill>",
    # OpenCode
    "Called the Read tool with the following input:",
    "The following tool was executed by the user",
    "Continue if you have next steps, or stop and ask",
    "Attached media from tool result:",
)
# Claude Code puts these round what is typed while a tool runs.
_MID_TURN, _MID_TURN_END = (
    "The user sent a new message while you were working:",
    "\n\nThis is how Claude Code",
)
_EDITOR_CONTEXT = re.compile(r"\A(?:\s*<(ide_\w+)>.*?</\1>)+", re.DOTALL)
# OpenClaw says who wrote, where and when.
_CHANNEL_CONTEXT = re.compile(
    r"\A(?:[\w ]{1,60} \(untrusted[\w ,]*+\):\n```json\n(?>.*?\n```)\s*)*+"
    r"(?:\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^]\n]{0,20}\] )?",
    re.DOTALL,
)
# Codex's desktop app and editor extension put their context before this heading.
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
# The arguments of these commands set up the tool and ask nothing of the model.
_SETTINGS_COMMAND = re.compile(
    r"<command-name>/?(add-dir|agents|clear|color|config|context|copy|effort|export|fast|ide|login|mcp|model"
    r"|output-style|permissions|plugins?|rename|resume|sandbox|theme)</"
)
# As in TencentDB, `help` and `sync` with more words after them are ordinary chat.
_COMMAND = re.compile(r"\s*+mem:(?!(?:help|sync)\s++\S)(?:[a-z]|\s*\Z)", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:\\"|[^"])*+)"')

_PACK = "<teamlore-memory"
_TAG = re.compile(r"<(/?)(system-reminder|teamlore-memory)(?:\s[^<>]*)?>")
_RECALL_COMMAND = re.compile(
    r"""(?:^|["'/;&|(]|\\n|run) ?teamlore (search|pack|brief|export|tools|task (resume|show|canvas))\b""",
    re.MULTILINE,
)
_LEADING_REASONING = re.compile(r"\A\s*<(think|thinking|thinking-content-\w+)>.*?(</\1>|\Z)", re.DOTALL)
_FAILURE = re.compile(
    r"\A(?:(?:Chunk ID|Wall time): .*\n){0,2}(?:Exit code:|Process exited with code) -?[1-9]"
    r"|\A(?:apply_patch verification failed|failed to parse function arguments|exec(?:_command| command)? "
    r"(?:failed|rejected)|execution error|failed in sandbox|aborted|patch rejected|Script failed)"
)
_JSON_FAILURE = re.compile(r'"exit_code": ?-?[1-9][^{}]*\}\}\s*\Z')
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def typed(text: str) -> str:
    """The part of one text in the user's role that a person wrote."""
    text = without_injected(text).strip()
    text = _CHANNEL_CONTEXT.sub("", _EDITOR_CONTEXT.sub("", text)).strip()
    if text.startswith("<command-"):
        text = "" if _SETTINGS_COMMAND.search(text) else _within("command-args", text)
    if text.startswith(_MID_TURN):
        return text.removeprefix(_MID_TURN).rsplit(_MID_TURN_END, 1)[0].strip()
    if text.startswith(_NOT_TYPED):
        return ""
    if text.startswith("<") and "<user_query>" in text:  # CodeBuddy
        return _within("user_query", text)
    return _REQUEST_HEADING.split(text, maxsplit=1)[-1].strip() if text.startswith(("#", "<")) else text


def unquoted(prompt: str) -> str:
    """`opencode run` puts quotes round an argument that has a space in it."""
    quoted = _QUOTED.fullmatch(prompt)
    return quoted[1].replace('\\"', '"') if quoted and " " in prompt else prompt


def is_summary(text: str) -> bool:
    return text.lstrip().startswith(_SUMMARIES)


def is_command(prompt: str) -> bool:
    """Whether it is a `mem:` command, which Teamlore answers in the model's place."""
    return bool(_COMMAND.match(prompt))


def recalls_memory(name: str, arguments: str) -> bool:
    """What Teamlore's own tools and commands return is recalled memory, never a source."""
    is_own_command = "teamlore" in arguments and bool(_RECALL_COMMAND.search(arguments))
    # Codex calls MCP tools from a script.
    is_own_tool = "teamlore" in name.lower() or "tools.mcp__teamlore" in arguments
    return is_own_command or is_own_tool or "/v3/tools/call" in arguments


def shows_failure(output: str) -> bool:
    """For clients that say only in a tool's output that it failed."""
    return bool(_FAILURE.match(output) or _JSON_FAILURE.search(output[-200:]))


def storable(text: str) -> str:
    """Replaces lone surrogates, which protobuf refuses, and NUL, which PostgreSQL refuses."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def without_reasoning(reply: str) -> str:
    return _LEADING_REASONING.sub("", reply)


def without_injected(text: str) -> str:
    """Without what an agent or Teamlore put there, so that it is not learned again."""
    blocks = sorted(_blocks(text))
    if not blocks:
        return text
    kept, position = [], 0
    for start, end in blocks:
        kept.append(text[position:start])
        position = max(position, end)
    return ("".join(kept) + text[position:]).strip()


def packs_in(text: str) -> list[str]:
    """The memory that Teamlore put in it."""
    packs, position = [], 0
    for start, end in sorted(_blocks(text)) if _PACK in text else ():
        if start >= position and text.startswith(_PACK, start):
            packs.append(text[start:end])
            position = end
    return packs


def _blocks(text: str) -> list[tuple[int, int]]:
    """A tag alone on its line always opens a block. One within a line may be a mere mention of the tag."""
    blocks = []
    opened: dict[str, list[int]] = {}
    mentioned: dict[str, int] = {}
    for tag in _TAG.finditer(text):
        closes, name = tag.groups()
        start, end = tag.span()
        starts = opened.setdefault(name, [])
        if closes and starts:
            blocks.append((starts.pop(), end))
        elif closes and name in mentioned:
            blocks.append((mentioned.pop(name), end))
        elif closes:
            continue
        elif text[start - 1 : start] in ("", "\n") and text.startswith(("\n", "\r"), end):
            starts.append(start)
            mentioned.pop(name, None)
        elif not starts:
            mentioned[name] = start
    # A block that was cut short runs to the end.
    return blocks + [(starts[0], len(text)) for starts in opened.values() if starts]


def _within(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()
