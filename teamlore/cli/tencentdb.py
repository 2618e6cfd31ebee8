"""The command that reads a running TencentDB Agent Memory, and prints it as an export."""

import base64
import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import click
import httpx

from teamlore import ids
from teamlore.cli.output import note
from teamlore.errors import unavailable
from teamlore.json_wire import to_json
from teamlore.labels import counted
from teamlore.messages import word_for
from teamlore.tencentdb import CORE, user_label
from teamlore.v1 import asset_pb2 as pb
from teamlore.v1.asset_pb2 import Asset

PAGE = 100
Json = dict[str, Any]


@click.command("export-tencentdb")
@click.argument("url")
@click.option("--key", envvar="TENCENTDB_KEY", required=True, help="Its API key. Better set TENCENTDB_KEY.")
@click.option("--service-id", default="default", show_default=True, help="Its instance.")
@click.option("--team-id", required=True, help="The team's id there.")
@click.option("--agent-id", required=True, help="The agent's id there.")
@click.option("--user-id", required=True, help="The user's id there.")
def export_tencentdb(url: str, key: str, service_id: str, **isolation: str) -> None:
    """Print what TencentDB Agent Memory holds, for `import`.

    URL is its core service. This reads one user's conversations and atoms with one agent, and that
    agent's scenarios, core and Skills. It changes nothing there.
    """
    counts: Counter[str] = Counter()
    headers = {"authorization": f"Bearer {key}", "x-tdai-service-id": service_id}
    try:
        with httpx.Client(base_url=url, headers=headers, timeout=120) as http:
            for asset in _Store(http, isolation).assets():
                click.echo(to_json(asset).encode())
                counts[word_for(pb.Kind, asset.kind)] += 1
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise unavailable(f"TencentDB did not answer, so the export is not whole: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise unavailable("that is not how TencentDB's core answers, so the export is not whole") from None
    summary = ", ".join(counted(count, kind) for kind, count in counts.items())
    note(f"Exported {summary or 'nothing; check the ids'}.")


class _Store:
    def __init__(self, http: httpx.Client, isolation: dict[str, str]) -> None:
        self._http = http
        self._isolation = isolation

    def assets(self) -> Iterator[Asset]:
        # Oldest first, since a turn takes its place in its conversation as it is stored.
        for message in reversed(self._all("conversation/query", "messages")):
            turn = self._asset(pb.KIND_TURN, message["id"], message, message.get("timestamp"))
            turn.turn.session = message.get("session_id") or "default"
            turn.turn.role = pb.TURN_ROLE_USER if message["role"] == "user" else pb.TURN_ROLE_ASSISTANT
            yield turn
        for item in reversed(self._all("atomic/query", "items")):
            atom = self._asset(pb.KIND_ATOM, item["id"], item, item.get("updated_at"))
            atom.title = item.get("background") or ""
            yield atom
        yield from self._profiles()
        for summary in self._all("skill/list", "items", "skill_id"):
            yield self._skill(self._post("skill/get", skill_id=summary["skill_id"]))

    def _profiles(self) -> Iterator[Asset]:
        for entry in self._post("scenario/ls")["entries"]:
            path = entry["path"]
            if not path.endswith("/") and (file := self._post("scenario/read", path=path)).get("content"):
                scenario = self._asset(pb.KIND_SCENARIO, path, file, file.get("updated_at"))
                scenario.name, scenario.title = path, entry.get("summary") or ""
                yield scenario
        if (core := self._post("core/read")).get("content"):
            persona = self._asset(pb.KIND_PERSONA, CORE, core, core.get("updated_at"))
            persona.name = CORE
            yield persona

    def _skill(self, detail: Json) -> Asset:
        skill = self._asset(pb.KIND_SKILL, detail["skill_id"], detail, None)
        skill.provenance.said_time.FromMilliseconds(detail["updated_at_ms"])
        skill.name = skill.title = detail["name"]
        if detail.get("metadata"):
            skill.usage.metadata = json.dumps(detail["metadata"], ensure_ascii=False)
        for entry in detail.get("manifest") or ():
            place = {"skill_id": detail["skill_id"], "version": detail["version"], "path": entry["path"]}
            skill.resources.add(
                path=entry["path"],
                data=base64.b64decode(self._post("skill/files/read", **place, encoding="base64")["content"]),
                media_type=entry.get("mime_type"),
                executable=entry.get("is_executable"),
            )
        return skill

    def _asset(self, kind: pb.Kind.ValueType, key: str, record: Json, time: str | None) -> Asset:
        """With the labels under which the same ids find it again here."""
        labels = {"team": self._isolation["team_id"], "agent": self._isolation["agent_id"]}
        source_key = ids.fingerprint("tencentdb", str(kind), key, *labels.values())
        if kind in (pb.KIND_TURN, pb.KIND_ATOM):
            labels["user"] = user_label(self._isolation["user_id"])
        labels |= {
            name: record[field]
            for name, field in (("task", "task_id"), ("type", "type"))
            if record.get(field)
        }
        text = record["content"].encode(errors="replace").decode()  # JavaScript cuts characters in half
        asset = Asset(id=source_key, source_key=source_key, kind=kind, text=text, labels=labels)
        asset.provenance.origin.format = "tencentdb"
        if time:
            asset.provenance.said_time.FromDatetime(datetime.fromisoformat(time))
        return asset

    def _all(self, path: str, member: str, key: str = "id") -> list[Json]:
        found: dict[str, Json] = {}  # by id, since what is added meanwhile shifts the pages
        offset = 0
        while True:
            page = {"limit": PAGE, "offset": offset}
            data = self._post(path, **({"pagination": page} if path.startswith("skill/") else page))
            found |= {each[key]: each for each in data[member]}
            offset += len(data[member])
            if not data[member] or offset >= data["total"]:
                return list(found.values())

    def _post(self, path: str, /, **body: Any) -> Json:
        envelope = self._http.post(f"/v3/{path}", json=self._isolation | body).json()
        if envelope["code"] == 404 and path == "skill/list":
            note("warning: its Skill module is off, so no Skills were read")
            return {"items": []}
        if envelope["code"]:
            raise unavailable(f"TencentDB refused {path} with {envelope['code']}: {envelope.get('message')}")
        data: Json = envelope["data"]
        return data


COMMANDS = [export_tencentdb]
