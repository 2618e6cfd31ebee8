"""What every SearchIndex must do, then what only the local one must."""

import asyncio
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.clock import EARLIEST, LATEST
from teamlore.errors import TeamloreError
from teamlore.services.retrieval.index.base import Entry, Filter
from teamlore.services.retrieval.index.local import LocalIndex
from teamlore.services.retrieval.passages import Form, Passage

MODEL = "model"
AXES = np.eye(16, dtype=np.float32)
TEAM = Filter(frozenset({"team"}), frozenset(), frozenset(), LATEST, 0)
each_backend = pytest.mark.parametrize("open_index", [LocalIndex.open], ids=["local"])


def entry(version_id, *texts, **changes):
    passages = [Passage(Form.STATEMENT, 0, len(text), (), text, text) for text in texts or ["word"]]
    plain = Entry(version_id, 1, frozenset({"team"}), 0, 0, LATEST, EARLIEST, LATEST, 0, 0, "", passages)
    return replace(plain, **changes)


async def put(index, *entries, position=1):
    await index.replace({one.version_id: [one] for one in entries}, position)
    await index.set_vectors(
        {one.version_id: AXES[[one.version_id % 16] * len(one.passages)] for one in entries}
    )


def ids(rows):
    return rows["version_id"].tolist()


async def visible(index, where=TEAM):
    """What both legs find, which must be the same."""
    keyword = await index.by_keywords({"word": 1}, where, 1000)
    vector = await index.by_vector(MODEL, AXES[0], where, 1000)
    assert sorted(ids(keyword.rows)) == sorted(ids(vector.rows))
    return sorted(ids(keyword.rows))


async def ready(open_index, folder):
    index = await open_index(folder)
    await index.use_model(MODEL, 16)
    return index


@pytest.fixture
async def index(open_index, tmp_path):
    index = await ready(open_index, tmp_path)
    yield index
    await index.close()


MOMENTS = st.integers(0, 4)
AUDIENCES = st.frozensets(st.sampled_from(["core", "core-infra", "infra-core", "Core", "core infra"]))
FACTS = st.fixed_dictionaries(
    {
        "audiences": AUDIENCES,
        "kind": st.integers(1, 2),
        "scope_id": st.integers(0, 2),
        "said_at": MOMENTS,
        "replaced_at": st.just(LATEST) | MOMENTS,
        "valid_from": st.just(EARLIEST) | MOMENTS,
        "valid_to": st.just(LATEST) | MOMENTS,
    }
)
FILTERS = st.builds(
    Filter,
    AUDIENCES,
    st.frozensets(st.integers(0, 2), max_size=1),
    st.frozensets(st.integers(1, 2)),
    st.just(LATEST) | MOMENTS,
    MOMENTS,
)


def passes(one, where):
    return (
        one.audiences & where.audiences
        and one.scope_id not in where.excluded_scopes
        and (not where.kinds or one.kind in where.kinds)
        and one.said_at < where.as_of <= one.replaced_at
        and one.valid_from <= where.valid_at < one.valid_to
    )


@each_backend
@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.lists(
        st.dictionaries(st.integers(1, 12), FACTS | FACTS | st.none(), min_size=4), min_size=1, max_size=3
    ),
    st.lists(FILTERS, min_size=4, max_size=6),
)
def test_every_query_agrees_with_a_row_by_row_filter(open_index, batches, filters):
    async def check(folder):
        index, stored = await ready(open_index, folder), {}
        for batch in batches:
            changed = {
                number: [entry(number, thread_id=7, position=number, **facts)] if facts else []
                for number, facts in batch.items()
            }
            stored |= changed
            await index.replace(changed, 1)
            await index.set_vectors(dict.fromkeys(changed, AXES[:1]))
            await index.save()
            for where in (replace(one, valid_at=moment) for one in filters for moment in range(5)):
                expected = sorted(number for number, now in stored.items() if now and passes(now[0], where))
                assert await visible(index, where) == expected
                first = (await index.by_keywords({"word": 1}, where, 1)).rows
                assert ids(await index.around(first, 12, 12, where)) == expected
        await index.close()

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(check(Path(folder)))


@each_backend
class TestEveryIndex:
    async def test_the_filter_comes_before_the_cut(self, index):
        red = [entry(number * 16, "retry retry", audiences=frozenset({"red"})) for number in range(1, 2000)]
        await put(index, *red, *(entry(number, "retry and other words") for number in (1, 2, 3)))
        where = replace(TEAM, audiences=frozenset({"team", *map(str, range(600))}))
        assert sorted(ids((await index.by_keywords({"retry": 1}, where, 5)).rows)) == [1, 2, 3]
        assert sorted(ids((await index.by_vector(MODEL, AXES[0], where, 5)).rows)) == [1, 2, 3]

    async def test_keywords_rank_by_rarity_and_weight(self, index):
        await put(index, entry(1, "common"), entry(2, "common"), entry(3, "rare"), entry(4, "other"))
        assert ids((await index.by_keywords({"common": 1, "rare": 1}, TEAM, 9)).rows)[0] == 3
        assert ids((await index.by_keywords({"common": 5, "rare": 1}, TEAM, 9)).rows)[2:] == [3]
        counts = await index.count_terms(["common", "absent"])
        assert (counts.holding, counts.total) == ({"common": 2, "absent": 0}, 4)

    async def test_scores_are_cosines_even_for_lopsided_vectors(self, index):
        vectors = np.random.default_rng(0).normal(size=(20, 384)).astype(np.float32)
        vectors[:10] += 1
        vectors[5:15, 3] += 30
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        await index.use_model(MODEL, 384)
        await index.replace({1: [entry(1, *["word"] * 20)]}, 1)
        await index.set_vectors({1: vectors})
        hits = await index.by_vector(MODEL, vectors[7], TEAM, 20)
        assert hits.scores == pytest.approx((vectors @ vectors[7])[hits.rows["number"]], abs=0.005)
        assert hits.scores.tolist() == sorted(hits.scores, reverse=True)

    async def test_replacing_keeps_the_vectors_of_versions_that_stay(self, index):
        await put(index, entry(1))
        for _ in range(2):
            await index.replace({1: [entry(1, replaced_at=5), entry(2, said_at=5)]}, 2)
        assert (index.position, await index.versions_without_vectors()) == (2, [2])
        assert await visible(index, replace(TEAM, as_of=5)) == [1]
        assert ids((await index.by_keywords({"word": 1}, TEAM, 9)).rows) == [2]

    async def test_only_passages_to_embed_take_vectors(self, index):
        call, prose = Passage(Form.TOOL_CALL, 0, 0, (), "word", ""), entry(0).passages[0]
        await index.replace({1: [entry(1, passages=[call])], 2: [entry(2, passages=[call, prose])]}, 1)
        assert await index.versions_without_vectors() == [2]
        await index.set_vectors({2: AXES[:1], 99: AXES[:1]})
        rows = (await index.by_vector(MODEL, AXES[0], TEAM, 9)).rows
        assert rows[["version_id", "number"]].tolist() == [(2, 1)]

    @pytest.mark.parametrize("dimensions", [16, 32])
    async def test_vectors_of_two_models_never_meet(self, index, dimensions):
        await put(index, entry(1))
        await index.use_model(MODEL, 16)
        assert await index.versions_without_vectors() == []
        await index.use_model("another", dimensions)
        assert (index.model, await index.versions_without_vectors()) == ("another", [1])
        assert ids((await index.by_keywords({"word": 1}, TEAM, 9)).rows) == [1]
        assert ids((await index.by_vector("another", np.eye(dimensions)[0], TEAM, 9)).rows) == []
        with pytest.raises(TeamloreError):
            await index.by_vector(MODEL, AXES[0], TEAM, 9)

    async def test_neighbours_stay_in_their_conversation(self, index):
        turns = [
            entry(thread * 10 + at, "a", f"t{thread}{at}", thread_id=thread, position=at)
            for thread in (1, 2)
            for at in range(5)
        ]
        await put(index, *reversed(turns))
        found = await index.by_keywords({"t13": 1, "t14": 1}, TEAM, 9)
        assert sorted(ids(await index.around(found.rows, 1, 3, TEAM))) == [12, 13, 14]

    async def test_queries_run_while_it_changes(self, index):
        async def write():
            for number in range(1, 12):
                await put(index, *(entry(one) for one in range(1, number * 9)), position=number)
                await index.save()

        writer = asyncio.create_task(write())
        while not writer.done():
            found = sorted(ids((await index.by_keywords({"word": 1}, TEAM, 200)).rows))
            assert found == list(range(1, len(found) + 1))
            await asyncio.sleep(0.001)
        await writer


async def test_replaying_after_a_crash_loses_and_doubles_nothing(tmp_path):
    async def later_changes(index):
        await index.replace({1: []}, 2)
        await put(index, entry(2, audiences=frozenset({"other"})), entry(4), position=3)

    index = await ready(LocalIndex.open, tmp_path)
    await put(index, entry(1), entry(2), entry(3))
    await index.save()
    await later_changes(index)
    await index.close()

    index = await LocalIndex.open(tmp_path)
    assert (index.position, index.model, await index.versions_without_vectors()) == (1, MODEL, [])
    assert 4 not in ids((await index.by_keywords({"word": 1}, TEAM, 9)).rows)
    await later_changes(index)
    assert await visible(index) == [3, 4]
    await index.close()


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-20])


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("table.npz", cut_short),
        ("table.npz", Path.unlink),
        ("keywords", shutil.rmtree),
        ("keywords/meta.json", cut_short),
        ("keywords/*.idx", cut_short),
        ("keywords/*.term", Path.unlink),
    ],
)
async def test_a_damaged_folder_starts_empty(tmp_path, pattern, damage):
    index = await ready(LocalIndex.open, tmp_path)
    await put(index, entry(1))
    await index.save()
    await index.close()
    damage(next(tmp_path.glob(pattern)))
    index = await ready(LocalIndex.open, tmp_path)
    assert index.position == 0
    await put(index, entry(2))
    assert await visible(index) == [2]
    await index.close()


async def test_deleted_rows_give_their_space_back(tmp_path):
    def size():
        return sum(path.stat().st_size for path in tmp_path.rglob("*.*"))

    index = await ready(LocalIndex.open, tmp_path)
    await put(
        index,
        *(
            entry(number, " ".join(["word", *(f"w{number}x{n}" for n in range(30))]))
            for number in range(1000)
        ),
    )
    await index.save()
    full = size()
    await index.replace({number: [] for number in range(990)}, 2)
    await index.save()
    await index.close()
    assert size() < full / 10
    assert await visible(await LocalIndex.open(tmp_path)) == list(range(990, 1000))
