"""A model that is missing, and one that changes."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file

from teamlore.services.embedding.layout import TOKENIZER, prepared_folder
from teamlore.settings import Settings
from teamlore.v1.embedding_pb2 import MODEL_STATE_READY
from teamlore.v1.retrieval_pb2 import WARNING_REASON_KEYWORD_ONLY, GetIndexStatusRequest
from tests.harness.account import Account
from tests.harness.chart_deployment import NO_LINGER, ChartDeployment
from tests.harness.deployments import Embedded
from tests.harness.histories import steps, write
from tests.harness.waiting import wait_until

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CHINESE = "发布前先跑migrate_db再回滚灰度配置"
CAT = "The cat sleeps all day."
SYNTAX = {
    "PAY-4417": "PAY-4417 tracks the double charge.",
    "src/cart.py": "Rounding lives in src/cart.py.",
    "won't build": "The image won't build on ARM.",
    "Cart::total()": "Cart::total() ignores coupons.",
    "C++": "The pricing engine is C++.",
    "NOT": "Do NOT squash.",
    '"half': 'It prints "half and stops.',
}


@pytest.fixture(scope="module")
def without_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keywords")
    with Embedded(folder, TEAMLORE_MODEL="/no/such/model") as server, Account(server) as account:
        for text in (CHINESE, "数据库每天凌晨备份", *SYNTAX.values()):
            account.client.remember(text)
        yield account


@pytest.mark.parametrize(
    ("query", "text"), [("回滚", CHINESE), ("灰度配置", CHINESE), ("migrate_db", CHINESE), *SYNTAX.items()]
)
def test_keywords_alone_find_chinese_and_what_looks_like_syntax(without_model, query, text):
    """Pitfalls S1 and S2."""
    reply = without_model.client.search(query)
    assert reply.items[0].text == text
    assert [each.reason for each in reply.warnings] == [WARNING_REASON_KEYWORD_ONLY]


def test_commands_say_that_the_model_is_missing(without_model):
    done = without_model.run("pack", "Does Cart::total() ignore coupons?")
    assert SYNTAX["Cart::total()"] in done.stdout
    assert done.stderr.startswith("warning: Only keywords")
    assert "/no/such/model: missing" in without_model.output("status")
    assert without_model.client.pack("how long do I boil an egg?").text == ""


def wide_model(folder):
    """One layer of random weights, 512 wide, with MiniLM's tokenizer."""
    shapes = {
        "embeddings.word_embeddings.weight": (30_522, 512),
        "embeddings.position_embeddings.weight": (128, 512),
        "embeddings.token_type_embeddings.weight": (1, 512),
    }
    layer = "encoder.layer.0"
    attention = ("self.query", "self.key", "self.value", "output.dense")
    for part in (*(f"attention.{each}" for each in attention), "intermediate.dense", "output.dense"):
        shapes |= {f"{layer}.{part}.weight": (512, 512), f"{layer}.{part}.bias": (512,)}
    for part in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{part}.LayerNorm.weight": (512,), f"{part}.LayerNorm.bias": (512,)}
    settings = {
        "config.json": {
            "model_type": "bert",
            "hidden_act": "gelu",
            "num_hidden_layers": 1,
            "num_attention_heads": 8,
        },
        "modules.json": [],
        "1_Pooling/config.json": {"pooling_mode": "mean"},
    }
    for name, content in settings.items():
        write(folder / name, json.dumps(content))
    random = np.random.default_rng(0)
    weights = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    shutil.copy(prepared_folder(MINILM, Settings().cache) / TOKENIZER, folder)
    return folder


@pytest.fixture(params=["embedded", pytest.param("mesh", marks=pytest.mark.slow)])
def own_server(request, tmp_path):
    if request.param == "embedded":
        deployment = Embedded(tmp_path, TEAMLORE_MODEL=MINILM)
    else:
        database = request.getfixturevalue("postgres").new_database()
        deployment = ChartDeployment(tmp_path, database, NO_LINGER, TEAMLORE_MODEL=MINILM)
    with deployment:
        yield deployment


@pytest.mark.slow
def test_a_change_of_model_is_noticed_and_re_embedding_resumes(own_server, tmp_path):
    """Pitfall O1. In the mesh, the model changes under a retrieval service that keeps running."""
    embedding = own_server.process_of("embedding")
    base = embedding.environment
    total = 301

    def status():
        return account.client.retrieval.GetIndexStatus(GetIndexStatusRequest())

    def restart(name, **variables):
        with own_server.without("embedding"):
            wait_until(lambda: embedding is own_server.auth or status().model.state != MODEL_STATE_READY)
            embedding.environment = {**base, "TEAMLORE_MODEL": name, **variables}
        wait_until(lambda: status().model.state == MODEL_STATE_READY)
        assert CAT in account.found("cat sleeps")

    def embedded_passages():
        account.client.wait_until_searchable()
        return embedding.metric("teamlore_embedding_texts_total", priority="bulk")

    with Account(own_server) as account:
        wait_until(lambda: status().model.state == MODEL_STATE_READY)  # a mesh is ready without it
        account.client.import_file(write(tmp_path / "chat.jsonl", steps(0, total - 1)))
        account.client.remember(CAT)
        first = account.client.wait_until_searchable().model

        restart(wide_model(tmp_path / "wide"), TEAMLORE_CACHE=tmp_path / "cache")
        assert embedded_passages() > total - 10  # a last few are not counted as bulk work
        assert (first.dimensions, status().model.dimensions) == (384, 512)
        assert not account.client.search("cat").warnings

        restart(Settings().model)
        wait_until(lambda: status().pending_vectors < total - 100)
        restart(Settings().model)
        assert embedded_passages() < total - 90
        assert status().model.dimensions == 384 and status().model.identity != first.identity
        # MiniLM knows no Chinese, so this needs the new model's vector on both sides.
        assert account.found("猫整天睡觉")[0] == CAT
