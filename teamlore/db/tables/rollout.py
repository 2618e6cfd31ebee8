"""How far teams, repositories and agents use memory, written by auth."""

from sqlalchemy import Integer, Table

from teamlore.db.tables.columns import column, key, metadata, parent

rollout_rules = Table(
    "rollout_rules",
    metadata,
    key("id"),
    parent("instance_id", "instances.id", index=True),
    parent("team_id", "teams.id", nullable=True),  # none for every team
    parent("agent_id", "agents.id", nullable=True),
    column("repository"),
    column("mode", Integer),
)
