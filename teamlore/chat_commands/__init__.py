"""The `mem:` commands that a person types in a chat. They use public methods only, so hooks run them too."""

import re
from collections.abc import Awaitable, Callable

from teamlore.chat_commands import keeping, recalled, session
from teamlore.chat_commands.chat import Chat, Stubs
from teamlore.errors import TeamloreError

__all__ = ["Chat", "Stubs", "run_command"]

HELP = """\
Teamlore answers these itself. The model never sees them.

- `mem:remember TEXT`: keep a fact, for you alone until you share it
- `mem:create-skill [WHEN TO USE IT]`: keep the steps that worked here as a private Skill
- `mem:why`: what this conversation was given, and why
- `mem:wrong [NUMBER] [NOTE]`: report one of those as wrong; its readers see the note
- `mem:sync`: give the next prompt a whole pack, with the newest versions
- `mem:use [team NAME] [agent NAME] [task ID]`: show or change whom this session acts as
- `mem:use defaults`: go back to your defaults
- `mem:off`, `mem:on`: stop or resume keeping this session's turns"""

_TYPED = re.compile(r"mem:(\S*)\s*(.*)", re.IGNORECASE | re.DOTALL)
_COMMANDS: dict[str, Callable[[Chat, str], Awaitable[str]]] = {
    "remember": keeping.remember,
    "create-skill": keeping.create_skill,
    "why": recalled.why,
    "wrong": recalled.wrong,
    "sync": session.sync,
    "use": session.use,
    "off": session.off,
    "on": session.on,
}


async def run_command(typed: str, chat: Chat) -> str:
    """For a prompt that `transcripts.is_command` accepts. A refusal is an answer; an outage raises."""
    word, rest = match.groups() if (match := _TYPED.search(typed.strip())) else ("", "")
    word = word.lower().rstrip(".,:;!?").replace("_", "-")
    if word == "help":
        return HELP
    if word not in _COMMANDS:
        return f"There is no such command, and nothing was sent to the model.\n\n{HELP}"
    try:
        return await _COMMANDS[word](chat, rest)
    except TeamloreError as error:
        if error.http_status >= 500 or error.http_status in (401, 429):
            raise
        return f"Nothing was done: {error.message}."
