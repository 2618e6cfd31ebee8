"""Searches and packs, and the index behind them."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial

import pytest

from teamlore.token_count import count_tokens
from teamlore.v1.asset_pb2 import KIND_ATOM
from teamlore.v1.auth_pb2 import GetCallerRequest
from teamlore.v1.retrieval_pb2 import (
    WARNING_REASON_BUDGET_TOO_SMALL,
    BuildPackRequest,
    GetIndexStatusRequest,
    ReindexRequest,
)
from teamlore.v1.retrieval_pb2_grpc import RetrievalServiceStub
from tests.harness.account import Account
from tests.harness.deployments import Embedded
from tests.harness.histories import steps, write

PARTS = ("refund", "payout", "invoice", "chargeback", "card", "ledger", "webhook", "tax", "fraud", "currency")
FACTS = (
    "The {} worker retries three times with exponential backoff.",
    "The {} table is partitioned by month in PostgreSQL.",
    "Alerts for the {} queue go to the payments on-call channel.",
    "Every {} request needs an idempotency key.",
    "The {} endpoint times out after thirty seconds.",
)


def test_an_unrelated_prompt_gets_nothing(account):
    """Pitfall S3."""
    assert account.client.pack("refund retries").text == ""
    for part, fact in itertools.product(PARTS, FACTS):
        account.client.remember(fact.format(part))
    for prompt in ("how long do I boil an egg?", "ok", ""):
        pack = account.client.pack(prompt)
        assert (pack.text, list(pack.items), list(pack.warnings)) == ("", [], [])
    items = account.client.pack("How often does the refund worker retry?").items
    assert next(item.text for item in items if item.kind == KIND_ATOM) == FACTS[0].format("refund")
    assert len(account.found("how long do I boil an egg?")) == 10  # a search has no floor


def test_an_authors_next_search_sees_their_write_on_any_replica(account):
    with account.server.client(account.key, len(account.server.gateways) - 1) as other:
        for number in range(10):
            stored = account.client.remember(f"Ticket PAY-{4400 + number} is closed.")
            assert other.search(f"PAY-{4400 + number}").items[0].id == stored.id
        stored = account.client.remember("The cat sleeps all day.")
        assert other.search("猫整天睡觉").items[0].id == stored.id  # only its vector can match


@pytest.mark.slow_in_a_mesh
def test_a_prompt_can_have_any_length(account):
    fact = FACTS[0].format("refund")
    account.client.remember(fact)
    question = "How often does the refund worker retry?"
    pasted = "2026-04-10 09:30:01 INFO GET /health 200\n" * 130_000
    assert fact in account.output("pack", "-", stdin=f"{question}\n{pasted}".encode())
    build = RetrievalServiceStub(account.channel).BuildPack
    assert fact in build(BuildPackRequest(prompt=pasted + question), metadata=account.metadata).text
    for filler in ("x", "滚", "a ", "\n"):
        assert not account.client.search(filler * 5_000_000).warnings


@pytest.mark.parametrize(
    ("sentence", "prompt"),
    [
        ("To roll back release {}, restore the canary config first. ", "How do I roll back a release?"),
        ("回滚第{}次发布之前，先恢复灰度配置。", "如何回滚发布？"),
    ],
    ids=["English", "Chinese"],
)
@pytest.mark.slow_in_a_mesh
def test_a_pack_keeps_to_its_budget(account, sentence, prompt):
    for number in range(8):
        account.client.remember("".join(sentence.format(number * 20 + each) for each in range(12)))
    for budget in (150, 400, 0):
        pack = account.client.pack(prompt, budget=budget)
        assert pack.items
        assert count_tokens(pack.text) == pack.tokens <= (budget or 1500)
    tiny = account.client.pack(prompt, budget=5)
    assert (tiny.text, [each.reason for each in tiny.warnings]) == ("", [WARNING_REASON_BUDGET_TOO_SMALL])


def test_the_index_is_rebuilt_while_it_serves(account, tmp_path):
    account.client.import_file(write(tmp_path / "chat.jsonl", steps(0, 50)))
    account.client.wait_until_searchable()
    with ThreadPoolExecutor() as pool:
        rebuilt = pool.submit(account.output, "reindex")
        notes = []
        while not rebuilt.done():
            notes.append(f"Ticket PAY-{len(notes)}x is closed.")
            account.client.remember(notes[-1])
            assert notes[-1] in account.found(notes[-1])
            assert "step 7" in account.found("step 7")
    assert rebuilt.result() == "The index is rebuilt.\n"
    assert not account.client.retrieval.GetIndexStatus(GetIndexStatusRequest()).rebuilding
    assert all(note in account.found(note) for note in notes)


@pytest.mark.slow
def test_a_search_that_waits_for_a_write_moves_to_the_rebuilt_index(local_account):
    client = local_account.client

    def write_and_find(writer):
        for number in range(40):
            client.remember(note := f"Ticket PAY-{writer}x{number} is closed.")
            reply = client.search(note)
            assert note in [item.text for item in reply.items], reply.warnings

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write_and_find, writer) for writer in range(4)]
        while wait(writers, 0.15).not_done:
            client.retrieval.Reindex(ReindexRequest())
        for writer in writers:
            writer.result()


def zero_start(pattern, folder):
    files = list(folder.rglob(pattern))
    assert files
    for file in files:
        with file.open("r+b") as opened:
            opened.write(bytes(file.stat().st_size // 3))


@pytest.mark.slow
def test_a_lost_or_damaged_index_is_rebuilt_without_embedding_again(tmp_path):
    damages = [
        shutil.rmtree,
        *(partial(zero_start, each) for each in ("*.npz", "meta.json", "*.idx", "*.term", "*.fast")),
    ]
    history = write(tmp_path / "chat.jsonl", steps(0, 20))
    with Embedded(tmp_path) as server, ExitStack() as stack:
        process = server.process_of("retrieval")
        accounts = [stack.enter_context(Account(server)) for _ in damages]
        for account in accounts:
            account.client.import_file(history)
            account.client.remember("The cat sleeps all day.")
            account.client.wait_until_searchable()
        folders = [account.client.auth.GetCaller(GetCallerRequest()).instance_id for account in accounts]
        with server.without("retrieval", kill=False):
            for damage, folder in zip(damages, folders, strict=True):
                damage(process.data / "index" / folder)
        for account in accounts:
            account.client.wait_until_searchable()
        assert process.metric("teamlore_embedding_texts_total") == 0
        for account in accounts:
            assert account.found("猫整天睡觉")[0] == "The cat sleeps all day."
            reply = account.client.search("step 7")
            assert not reply.warnings
            assert "step 7" in [item.text for item in reply.items]
