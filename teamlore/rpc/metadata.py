"""The metadata keys of a call. Over HTTP they are headers."""

from collections.abc import Mapping
from urllib.parse import quote

Metadata = Mapping[str, str]

AUTHORIZATION = "authorization"
# What the caller asks to act as. Values are percent-encoded, since metadata is ASCII.
TEAM = "teamlore-team"
AGENT = "teamlore-agent"
TASK = "teamlore-task"
# Over HTTP, the seconds that the caller will wait. gRPC has deadlines of its own.
TIMEOUT = "teamlore-timeout"

MESH_SECRET = "teamlore-mesh-secret"
SENT = "teamlore-sent"


def credentials_in(metadata: Metadata) -> Metadata:
    return {name: metadata[name] for name in (AUTHORIZATION, TEAM, AGENT, TASK) if name in metadata}


def acting_as(team: str, agent: str, task: str) -> dict[str, str]:
    return {name: quote(value) for name, value in ((TEAM, team), (AGENT, agent), (TASK, task)) if value}
