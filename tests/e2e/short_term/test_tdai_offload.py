"""TencentDB's offload routes."""

import json

import pytest

from tests.harness.steps import quoted_text, stored
from tests.harness.wire import bearer


def output(number):
    return f"output of call {number}\n" * 100


def openai(*numbers):
    calls = [
        {
            "id": f"c{n}",
            "type": "function",
            "function": {"name": "exec", "arguments": f'{{"cmd":"make {n}"}}'},
        }
        for n in numbers
    ]
    results = [{"role": "tool", "tool_call_id": f"c{n}", "content": output(n)} for n in numbers]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]


def responses(*numbers):
    calls = [
        {"type": "function_call", "call_id": f"c{n}", "name": "exec", "arguments": f'{{"cmd":"make {n}"}}'}
        for n in numbers
    ]
    results = [{"type": "function_call_output", "call_id": f"c{n}", "output": output(n)} for n in numbers]
    return [{"type": "reasoning", "summary": []}, *calls, *results]


def anthropic(*numbers):
    calls = [
        {"type": "tool_use", "id": f"c{n}", "name": "exec", "input": {"cmd": f"make {n}"}} for n in numbers
    ]
    results = [{"type": "tool_result", "tool_use_id": f"c{n}", "content": output(n)} for n in numbers]
    return [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]


def openclaw(*numbers):
    calls = [
        {"type": "toolCall", "id": f"c{n}", "name": "exec", "arguments": {"cmd": f"make {n}"}}
        for n in numbers
    ]
    results = [
        {"role": "toolResult", "toolCallId": f"c{n}", "content": [{"type": "text", "text": output(n)}]}
        for n in numbers
    ]
    return [{"role": "assistant", "content": calls}, *results]


def wrapped(*numbers):
    return [{"type": "message", "message": message} for message in openclaw(*numbers)]


def conversation(shape):
    def rounds(first):
        return [message for n in range(first, first + 20, 2) for message in shape(n, n + 1)]

    first, second, last = (
        {"role": "user", "content": text} for text in ("Build it.", "Keep the API.", "Go on.")
    )
    return [{"role": "system", "content": "Be brief."}, first, second, *rounds(0), last, *rounds(20)]


@pytest.fixture
def post(company, ana, http):
    def post(route, key="ana", **body):
        headers = {**bearer(company.keys[key]), "x-tdai-service-id": "default"}
        envelope = http.post(
            f"/v2/offload/{route}", json={"session_id": "run", **body}, headers=headers
        ).json()
        return envelope["data"] if envelope["code"] == 0 else envelope["code"]

    return post


def test_ingested_pairs_are_drawn_once_and_stay_private(post, ana, bo, task):
    assert post("query-mmd") == {"mmds": [], "currentMmd": None, "current_mmd": None}
    pair = {
        "tool_name": "exec",
        "tool_call_id": "c0",
        "params": {"cmd": "make 0"},
        "timestamp": "2026-01-02T03:04:05.678Z",
    }
    pairs = [
        pair | {"result": {"content": [{"type": "text", "text": output(0)}], "details": {}}},
        pair
        | {"tool_call_id": "x", "result": None, "error": "spawn make ENOENT", "timestamp": 1767323045678},
    ]
    for _ in range(2):
        assert post("ingest", tool_pairs=pairs, prompt="Build it.", task_id=task) == {"accepted": True}
    (canvas,) = (data := post("query-mmd", limit=1))["mmds"]
    assert (canvas["filename"], canvas["version"]) == (data["currentMmd"], 3)
    assert canvas["content"].splitlines()[-2:] == [
        '001-N3["001-N3: FAILED $ make 0<br/>spawn make ENOENT"]',
        "goal --> 001-N1 --> 001-N2 --> 001-N3",
    ]
    assert {step.time.ToMilliseconds() for step in stored(ana, session="run")[1:]} == {1767323045678}
    assert post("ingest", tool_pairs=[pair | {"timestamp": "0001-01-01T00:00:00+10:00"}]) == 400
    assert post("ingest", tool_pairs=None, prompt=None) == {"accepted": True}
    assert post("query-mmd", key="bo")["mmds"] == stored(bo, task=task) == []

    messages = [{"role": "user", "content": "Build it."}, *openai(0)]
    post("compact", messages=messages, ratio=0.6, context_window=10_000, total_tokens=6000)
    understated = post("compact", messages=[], ratio=0.9, context_window=10_000, total_tokens=10)
    assert understated["report"]["resolvedLevel"] == "aggressive"
    assert len(stored(ana, session="run")) == 3
    assert post("ingest", session_id="") == post("compact", messages=[1]) == 400


@pytest.mark.parametrize("shape", [openai, responses, anthropic, openclaw, wrapped])
def test_compaction_shrinks_at_each_threshold_and_keeps_calls_with_their_results(post, ana, shape):
    messages = conversation(shape)

    def compact(ratio, window=100_000, messages=messages):
        data = post(
            "compact", messages=messages, ratio=ratio, context_window=window, total_tokens=ratio * window
        )
        text, report = json.dumps(data["messages"]), data["report"]
        assert {text.count(f'"c{n}"') for n in range(40)} <= {0, 2} and '"c39"' in text
        assert data["messages"][:2] == messages[:2] and "Go on." in text
        assert text.count("<current_task_context>") == report["mmdInjected"]
        assert (report["originalCount"], report["compactedCount"]) == (len(messages), len(data["messages"]))
        return data["messages"], text, report

    assert compact(0.49)[0] == messages
    mild, text, report = compact(0.5)
    assert (report["resolvedLevel"], report["mildReplacements"], report["mmdInjected"]) == ("mild", 34, 1)
    assert len(mild) == len(messages) + 1 and mild[-len(shape(38, 39)) :] == shape(38, 39)
    assert "[Offloaded Tool Result | node: 001-N3]\\nSummary: $ make 0 → ok".replace("→", "\\u2192") in text
    assert output(0).strip() in quoted_text(ana.short_term(session="run").read("001-N3").text)
    assert compact(0.6, messages=mild)[0] == mild

    # Here most of the window is taken by what is not in the messages.
    _, text, report = compact(0.94, 150_000)
    assert (
        report["resolvedLevel"] == "aggressive"
        and report["aggressiveDeleted"]
        and not report["emergencyDeleted"]
    )
    assert '"c0"' not in text and '"content": "Keep the API."' in text and json.dumps(output(39)) in text
    _, text, report = compact(1.2, 150_000)
    assert report["resolvedLevel"] == "emergency" and report["emergencyDeleted"]
    assert '"c37"' not in text and json.dumps(output(39)) not in text
    assert len(stored(ana, session="run")) == 43


def test_compaction_keeps_images_and_a_call_whose_result_comes_late(post):
    image = {"type": "image", "data": "AAAA"}
    call, result = openclaw(0)
    result["content"].append(image)
    waiting = [call, {"role": "assistant", "content": "Waiting."}, result]
    messages = [{"role": "user", "content": "Go."}, *waiting, *openclaw(1), *openclaw(2), *openclaw(3)]
    mild = post("compact", messages=messages, ratio=0.5, context_window=10**5, total_tokens=50_000)[
        "messages"
    ]
    assert mild[3]["content"][0]["text"].startswith("[Offloaded") and mild[3]["content"][1:] == [image]
    cut = post("compact", messages=messages, ratio=0.9, context_window=10**5, total_tokens=90_000)
    assert cut["report"]["aggressiveDeleted"] == 3 and '"c0"' not in json.dumps(cut["messages"])
