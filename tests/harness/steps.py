"""Steps of short-term memory, in few words."""

import json

from teamlore.v1 import short_term_pb2 as pb


def run(command, output="", **fields):
    return pb.NewStep(tool="Bash", input=json.dumps({"command": command}), text=output, **fields)


def edit(file, **fields):
    return pb.NewStep(tool="Edit", input=json.dumps({"file_path": file}), text="Updated.", **fields)


def noted(kind, text):
    return pb.NewStep(kind=f"STEP_KIND_{kind.upper()}", text=text)


def add(client, *steps, task="", session="", **fields):
    """Their node ids."""
    request = pb.AddStepsRequest(workspace={"task": task, "session": session}, steps=steps, **fields)
    return [step.node_id for step in client.steps.AddSteps(request).steps]


def stored(client, **workspace):
    request = pb.ListStepsRequest(workspace=workspace, whole=True, page_size=1000)
    return [step for page in client.pages(client.steps.ListSteps, request) for step in page.steps]


def hand_over(client, task, session=""):
    return client.steps.HandOverTask(pb.HandOverTaskRequest(task=task, session=session)).steps


def quoted_text(text):
    return "\n".join(line[2:] for line in text.splitlines() if line.startswith("> "))
