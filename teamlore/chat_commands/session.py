"""Commands that change the terms of a session."""

import re

from teamlore.chat_commands.chat import Chat
from teamlore.errors import invalid
from teamlore.names import fold
from teamlore.v1.session_pb2 import MODE_ON, Acting, GetSessionRequest, Session, UpdateSessionRequest

_ROLE = re.compile(
    r"(?<!\S)(team|agent|task)[\s=:]+(\S.*?)(?=\s(?:team|agent|task)[\s=:]+\S|$)", re.IGNORECASE
)
_LONGEST_CHOICE = 1000
_NONE = "none"


async def current(chat: Chat) -> Session:
    return await chat.stubs.sessions.GetSession(
        GetSessionRequest(session=chat.session, repository=chat.repository)
    )


async def sync(chat: Chat, _: str) -> str:
    session = await _update(chat, UpdateSessionRequest(sync=True))
    if session.mode != MODE_ON:
        return _with_notices("This session is given no memory.", session)
    return _with_notices("Your next prompt gets a whole pack, with the newest versions.", session)


async def off(chat: Chat, rest: str) -> str:
    await _update(chat, UpdateSessionRequest(captured=False))
    until = "`mem:on`" if chat.is_named else "`mem:on`, or until its history is compacted or cleared"
    unsent = " The rest of that message was not sent to the model." if rest else ""
    return f"This session's turns are not kept until {until}. It is still given memory.{unsent}"


async def on(chat: Chat, _: str) -> str:
    session = await _update(chat, UpdateSessionRequest(captured=True))
    if not session.captured:
        return _with_notices("This session's turns are still not kept.", session)
    return "This session's turns are kept from now on. What was said while it was off stays out."


async def use(chat: Chat, rest: str) -> str:
    if not rest:
        return _described(await current(chat))
    chosen = {} if rest.lower() == "defaults" else _choices(rest)
    # Agents and tasks belong to a team, so a new team starts without them.
    acting = (await current(chat)).acting if chosen and "team" not in chosen else Acting()
    for role, name in chosen.items():
        setattr(acting, role, name)
    session = await _update(chat, UpdateSessionRequest(acting=acting))
    overruled = [
        role for role, name in chosen.items() if name and fold(getattr(session.acting, role)) != fold(name)
    ]
    return _described(session) + "".join(
        f"\nYour client's settings name the {role}, and they come first." for role in overruled
    )


def _choices(rest: str) -> dict[str, str]:
    line = " ".join(rest[:_LONGEST_CHOICE].split())
    if not _ROLE.match(line):
        raise invalid("write `mem:use team NAME`, `agent NAME` or `task ID`; the name `none` drops one")
    names = {role.lower(): name.strip("\"'`,") for role, name in _ROLE.findall(line)}
    return {role: "" if name.lower() == _NONE else name for role, name in names.items()}


async def _update(chat: Chat, request: UpdateSessionRequest) -> Session:
    request.session, request.repository = chat.session, chat.repository
    return await chat.stubs.sessions.UpdateSession(request)


def _described(session: Session) -> str:
    acting = session.acting
    team = f"Team {acting.team}" if acting.team else f"All your teams (it writes in {session.home_team})"
    agent = f"agent {acting.agent}" if acting.agent else "no agent"
    task = f"task {acting.task}" if acting.task else "no task"
    return _with_notices(
        f"{team}, {agent}, {task}. Turns are {'kept' if session.captured else 'not kept'}.", session
    )


def _with_notices(text: str, session: Session) -> str:
    return "\n".join([text, *session.notices])
