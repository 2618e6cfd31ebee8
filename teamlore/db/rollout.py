"""Which rollout rules apply to a request. The strictest of them wins."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from teamlore.db.dialects import one_of
from teamlore.db.tables.auth import agents, teams
from teamlore.db.tables.rollout import rollout_rules
from teamlore.messages import word_for
from teamlore.scopes import same_repository
from teamlore.v1.auth_pb2 import Principal
from teamlore.v1.session_pb2 import MODE_ON, Mode

OTHER_REPOSITORIES = "*"

RULES = (
    select(rollout_rules, teams.c.name.label("team"), agents.c.name.label("agent"))
    .outerjoin_from(rollout_rules, teams)
    .outerjoin(agents, agents.c.id == rollout_rules.c.agent_id)
    .where(rollout_rules.c.instance_id == bindparam("instance_id"))
    .order_by(rollout_rules.c.id)
)
_OF_TEAMS = RULES.where(
    rollout_rules.c.team_id.is_(None) | one_of(rollout_rules.c.team_id, parameter="teams")
)


class Rollout:
    def __init__(self, connection: Connection, principal: Principal, repository: str) -> None:
        """`repository` is canonical, or empty if it is unknown."""
        team_ids = [each.team.id for each in principal.memberships]
        self._rules = connection.execute(
            _OF_TEAMS, {"instance_id": principal.instance_id, "teams": team_ids}
        ).all()
        self._repository = repository

    def teams_of_repository(self) -> set[str]:
        """The ids of those with a rule that names it."""
        return {rule.team_id for rule in self._naming(self._rules) if rule.team_id}

    def mode_for(self, principal: Principal) -> tuple[Mode.ValueType, str]:
        """And why, unless it is on. The work of someone who acts in several teams could be for any."""
        applying = []
        for team_id in (None, *(each.team.id for each in principal.memberships)):
            its = [rule for rule in self._rules if rule.team_id == team_id]
            applying += [
                rule for rule in its if not rule.repository and rule.agent_id in (None, principal.agent_id)
            ]
            applying += self._for_repository([rule for rule in its if rule.repository])
        strictest = min(applying, key=lambda rule: rule.mode, default=None)
        if strictest is None or strictest.mode == MODE_ON:
            return MODE_ON, ""
        why = f"Memory is {word_for(Mode, strictest.mode).replace('_', '-')} for {self._subject(strictest)}."
        if strictest.team_id and len(principal.memberships) > 1:
            why += " If this work is another team's, choose that team."
        return strictest.mode, why

    def _for_repository(self, rules: Sequence[Row[Any]]) -> Sequence[Row[Any]]:
        """An unknown repository could be any, unless a rule says what holds for the others."""
        of_others = [rule for rule in rules if rule.repository == OTHER_REPOSITORIES]
        return (self._naming(rules) or of_others) if self._repository else (of_others or rules)

    def _naming(self, rules: Sequence[Row[Any]]) -> list[Row[Any]]:
        named = (rule for rule in rules if rule.repository not in ("", OTHER_REPOSITORIES))
        return [rule for rule in named if same_repository(rule.repository, self._repository)]

    def _subject(self, rule: Row[Any]) -> str:
        team = f"the team {rule.team}" if rule.team else "every team"
        if rule.agent:
            return f"the agent {rule.agent} of {team}"
        if not rule.repository:
            return team
        if self._repository:
            return f"this repository in {team}"
        return f"some repositories in {team}, and this session does not say which it works in"
