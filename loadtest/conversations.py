"""Generated histories, in Claude Code's format. About one prompt in five states a rule."""

import itertools
import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from loadtest import corpus

START = datetime(2026, 1, 1, tzinfo=UTC)
_OPENINGS = ("We never", "We always", "From now on, never", "I prefer that we")
_VERBS = ("deploy", "cache", "retry", "squash", "log", "mock", "pin", "rebuild")
Message = tuple[str, list[dict[str, Any]]]


class Generator:
    def __init__(self, seed: int) -> None:
        self._seed, self._chance, self._numbers = seed, random.Random(seed), itertools.count()
        self._short, self._long = corpus.texts(seed, 6, 20), corpus.texts(seed + 1, 20, 80)

    def write(self, path: Path, turns: int, tasks_a_session: int, *, with_tools: bool) -> Path:
        turns_a_task = 6 if with_tools else 2
        with path.open("w") as file:
            for task in range(turns // turns_a_task):
                session = f"{self._seed}-{task // tasks_a_session}"
                for place, (role, content) in enumerate(self._task(with_tools)):
                    record = {
                        "type": role,
                        "uuid": f"{self._seed}-{next(self._numbers)}",
                        "sessionId": session,
                        "timestamp": (START + timedelta(hours=task, seconds=place)).isoformat(),
                        "message": {"role": role, "content": content},
                    }
                    file.write(json.dumps(record) + "\n")
        return path

    def _task(self, with_tools: bool) -> Iterator[Message]:
        chance = self._chance
        prompt = f"Look into this: {next(self._short)}"
        if chance.random() < 0.2:
            things = " ".join(word.strip(".,").lower() for word in next(self._short).split()[:5])
            prompt = f"{chance.choice(_OPENINGS)} {chance.choice(_VERBS)} the {things}. {prompt}"
        yield "user", [{"type": "text", "text": prompt}]
        if with_tools:
            name = f"part{chance.randrange(300)}"
            check, file = {"command": f"pytest tests/test_{name}.py"}, {"file_path": f"src/{name}.py"}
            failed = chance.random() < 0.3
            error = f"src/{name}.py:12: in load\nE   KeyError: '{name}_url'\n1 failed"
            yield from self._call("Read", file, "\n".join(itertools.islice(self._long, 5)))
            yield from self._call("Bash", check, error if failed else "8 passed", failed)
            edit = {"old_string": f'env["{name}_url"]', "new_string": f'env.get("{name}_url")'}
            yield from self._call("Edit", file | edit, "The file has been updated.")
            yield from self._call("Bash", check, "9 passed")
        yield "assistant", [{"type": "text", "text": next(self._long)}]

    def _call(self, name: str, given: dict[str, str], output: str, failed: bool = False) -> Iterator[Message]:
        call_id = f"call-{next(self._numbers)}"
        call = {"type": "tool_use", "id": call_id, "name": name, "input": given}
        yield "assistant", [{"type": "text", "text": next(self._short)}, call]
        yield "user", [{"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}]
