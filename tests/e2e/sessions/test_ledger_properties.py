"""Whatever happens between requests, a model sees its earlier memory unchanged unless it was revoked."""

import asyncio
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.errors import TeamloreError
from teamlore.rpc.call import Call
from teamlore.services.catalog.sessions.asking import SHORT_WAIT_SECONDS, Packs
from teamlore.v1.auth_pb2 import Principal
from teamlore.v1.retrieval_pb2 import BuildPackRequest, Pack
from teamlore.v1.rollout_pb2 import SetRolloutRequest
from teamlore.v1.session_pb2 import MODE_OFF, MODE_ON, Acting
from tests.harness.conversations import Chat, shared
from tests.harness.governing import do, edit
from tests.harness.people import Company
from tests.harness.permissions import TEXTS

ACTS = ["ask"] * 4 + ["tool", "fail", "fork", "edit", "retract", "off", "on", "sync"]


@settings(derandomize=True, deadline=None, max_examples=6, database=None)
@given(
    steps=st.lists(st.tuples(st.sampled_from(ACTS), st.integers(0, 2)), min_size=15, max_size=25),
    session=st.sampled_from(["", "named"]),
)
def test_a_prefix_changes_only_by_withdrawal(embedded, steps, session):
    with Company(embedded) as company:
        admin = company.admin
        notes = [shared(admin, text) for text in TEXTS[:3]]
        chat, seen, retracted = Chat(admin, session), {}, set()
        for count, (act, number) in enumerate([("ask", 0), *steps, ("tool", 0)]):
            if act == "fail":
                chat.send(TEXTS[number])
            elif act == "fork":
                chat = chat.but(session=f"fork-{count}")
            elif act == "edit" and notes[number] not in retracted:
                edit(admin, notes[number], text=f"{TEXTS[number]} Revision {count}.")
            elif act == "retract":
                retracted.add(do(admin, "Retract", notes[number]).asset.id)
            elif act in ("off", "on"):
                admin.rollout.SetRollout(
                    SetRolloutRequest(rule={"mode": MODE_OFF if act == "off" else MODE_ON})
                )
            elif act == "sync":
                chat.update(sync=True)
            elif act in ("ask", "tool"):
                chat.say(TEXTS[number]) if act == "ask" else chat.tool()
                shown = {each.anchor: each.text for each in chat.reply.injections}
                kept = {
                    key: text for key, text in seen.items() if not any(each in text for each in retracted)
                }
                assert {key: text for key, text in shown.items() if key != chat.anchor} == kept
                assert not any(each in chat.shown for each in retracted)
                assert chat.reply.withdrawn or kept == seen
                seen |= shown


async def test_a_hung_retrieval_costs_one_full_wait():
    waits, is_hung = [], True

    async def build_pack(_request, *, timeout, **_):
        waits.append(round(timeout, 2))
        if is_hung:
            await asyncio.sleep(timeout)
            raise TeamloreError("DEADLINE_EXCEEDED", "too slow")
        return Pack()

    packs = Packs(SimpleNamespace(retrieval=SimpleNamespace(BuildPack=build_pack)), deadline_ms=400)
    arguments = BuildPackRequest(), Call(Principal(), {"authorization": ""}), Acting()
    assert await packs.build(*arguments) is None
    is_hung = False
    assert [await packs.build(*arguments) for _ in range(2)] == [Pack(), Pack()]
    assert waits == [0.4, SHORT_WAIT_SECONDS, 0.4]
