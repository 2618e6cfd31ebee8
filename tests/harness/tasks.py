"""Turns of an agent at work."""

import json

from teamlore.v1.asset_pb2 import Asset, Turn
from tests.harness.distilling import assistant, call


def edits(path, before="old = 1", after="new = 2"):
    arguments = json.dumps({"file_path": path, "old_string": before, "new_string": after})
    return assistant("", call("Edit", arguments, "The file has been updated."))


def runs(command, result="ok", failed=False):
    return assistant("", call("Bash", json.dumps({"command": command}), result, failed))


def as_assets(turns):
    """As they would be stored, a second apart."""
    assets = []
    for position, turn in enumerate(turns):
        place = Turn(position=position, role=turn.role, tool_calls=turn.tool_calls)
        assets.append(Asset(id=f"turn-{position}", text=turn.text, turn=place))
        assets[-1].provenance.said_time.seconds = 1_700_000_000 + position
    return assets
