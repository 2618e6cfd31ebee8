"""An agent's tool calls, one turn each, as Claude Code makes them."""

import json

from teamlore.services.ingest.distilling.model import Task
from teamlore.v1.asset_pb2 import Asset, Turn
from tests.harness.distilling import assistant, call, user

DONE = assistant("Done.")


def run(command, output="", said=""):
    return assistant(said, call("Bash", json.dumps({"command": command}), output))


def fail(command, output, said=""):
    return assistant(said, call("Bash", json.dumps({"command": command}), f"Exit code 1\n{output}", True))


def edit(path, before, after, said=""):
    given = {"file_path": path, "old_string": before, "new_string": after}
    return assistant(said, call("Edit", json.dumps(given), "The file has been updated."))


def write(path, content):
    return assistant("", call("Write", json.dumps({"file_path": path, "content": content}), "File created."))


def task(*said, directory="/home/ana/shop"):
    """As it would be stored. A string is the user's."""
    turns = []
    for number, each in enumerate(user(each) if isinstance(each, str) else each for each in said):
        turn = Asset(id=f"t{number}", text=each.text, turn=Turn(role=each.role, tool_calls=each.tool_calls))
        turn.provenance.origin.directory, turn.provenance.origin.branch = directory, "main"
        turns.append(turn)
    return Task(turns)
