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
from teamlore.services.retrieval.index.base import Filter
from teamlore.services.retrieval.index.local import LocalIndex
from teamlore.services.retrieval.passages import Form, Passage
from tests.harness.indexes import AXES, MODEL, TEAM, entry, ids, open_in_weaviate, put, visible
from tests.harness.weaviate import LIVE_KEY, LIVE_URL, Weaviate


@pytest.fixture(scope="module", params=["local", "weaviate"])
def open_index(request):
    if request.param == "local":
        yield LocalIndex.open
    elif LIVE_URL:
        yield lambda _: open_in_weaviate(LIVE_URL, LIVE_KEY)
    else:
        with Weaviate() as server:
            yield lambda _: open_in_weaviate(server.url_with(replicas=3))


async def ready(open_index, folder):
    index = await open_index(folder)
    await index.use_model(MODEL, 16)
    return index


@pytest.fixture
async def index(open_index, tmp_path):
    index = await ready(open_index, tmp_path)
    yield index
    await index.close()


async def test_keywords_can_be_held_to_rows_with_a_whole_group_of_terms(index):
    texts = ["module yaml missing", "module toml missing", "yaml yaml style", "port taken", "taken away"]
    await put(index, *(entry(number, text) for number, text in enumerate(texts, 1)))
    weights = dict.fromkeys(["module", "yaml", "taken"], 1)
    hits = await index.by_keywords(weights, TEAM, 10, [{"module", "yaml"}, {"port", "taken"}])
    assert sorted(ids(hits.rows)) == [1, 4]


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
    st.frozensets(MOMENTS, max_size=1),
    st.just(EARLIEST) | MOMENTS,
)


def passes(one, where):
    return (
        one.audiences & where.audiences
        and one.scope_id not in where.excluded_scopes
        and (not where.kinds or one.kind in where.kinds)
        and one.said_at < where.as_of
        and (where.as_of <= one.replaced_at or one.replaced_at in where.pinned)
        and one.valid_from <= max(where.valid_at, where.starts_by)
        and where.valid_at < one.valid_to
    )


@settings(derandomize=True, max_examples=15, deadline=None)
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
            for where in (replace(one, valid_at=moment) for one in filters for moment in (0, 2, 4)):
                expected = sorted(number for number, now in stored.items() if now and passes(now[0], where))
                assert await visible(index, where) == expected
                first = (await index.by_keywords({"word": 1}, where, 1)).rows
                assert ids(await index.around(first, 12, 12, where)) == expected
        await index.close()

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(check(Path(folder)))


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

    async def test_another_models_query_is_refused(self, index):
        await put(index, entry(1))
        await index.use_model(MODEL, 16)
        assert await index.versions_without_vectors() == []
        with pytest.raises(TeamloreError):
            await index.by_vector("another", AXES[0], TEAM, 9)

    async def test_scores_are_bm25_with_each_terms_weight(self, index):
        texts = ["a b c", "a a d e f", "b", "c c c a", "重试 ~the C++", "d"]
        await put(index, *(entry(number, text) for number, text in enumerate(texts)))
        weights = {"a": 0.2, "b": 1, "c": 1.7, "重试": 0.5, "~the": 0.2, "c++": 3}
        rows = [text.split() for text in texts]

        def score(row, term):
            holding, count = sum(term in other for other in rows), row.count(term)
            rarity = np.log(1 + (len(rows) - holding + 0.5) / (holding + 0.5))
            return rarity * count / (count + 1.2 * (0.25 + 0.75 * len(row) / np.mean([*map(len, rows)])))

        expected = np.array([sum(score(row, term) * weights[term] for term in weights) for row in rows])
        hits = await index.by_keywords(weights, TEAM, 9)
        assert ids(hits.rows) == np.argsort(-expected)[:5].tolist()
        assert hits.scores / hits.scores[0] == pytest.approx(
            expected[ids(hits.rows)] / expected.max(), rel=0.1
        )

    async def test_counts_follow_the_rows(self, index):
        hidden = [entry(number, f"word w{number % 3}", audiences=frozenset()) for number in range(1, 301)]
        await put(index, *hidden, entry(301, "word", "other"))
        counts = await index.count_terms(["word", "w1", "new"])
        assert (counts.holding, counts.total) == ({"word": 301, "w1": 100, "new": 0}, 302)
        assert (await index.by_keywords({"other": 1}, TEAM, 9)).searched == 2
        await put(index, entry(302, "new"), position=2)
        assert (await index.count_terms(["new"])).holding == {"new": 1}
        assert (await index.by_vector(MODEL, AXES[0], TEAM, 1)).searched == 3

    async def test_large_ids_and_distant_times_stay_apart(self, index):
        big, year = 2**63 - 2, 365 * 86_400 * 10**6
        turn = entry(
            1, "word", "more", scope_id=big, thread_id=big, position=3, speaker="Ana", said_at=-1969 * year
        )
        await put(index, turn, entry(2, scope_id=big - 1, valid_to=8000 * year))
        found = (await index.by_keywords({"more": 1}, TEAM, 9)).rows
        assert found[["thread_id", "said_at", "number", "has_vector"]].tolist() == [
            (big, -1969 * year, 1, True)
        ]
        assert (await index.around(found, 1, 1, TEAM))[["version_id", "number"]].tolist() == [(1, 0)]
        for changes, expected in [
            ({"excluded_scopes": frozenset({big})}, [2]),
            ({"valid_at": 7999 * year}, [1, 2]),
            ({"valid_at": 8001 * year}, [1]),
            ({"as_of": -1968 * year}, [1]),
            ({"as_of": -1970 * year}, []),
        ]:
            assert (
                sorted(ids((await index.by_keywords({"word": 1}, replace(TEAM, **changes), 9)).rows))
                == expected
            )

    async def test_an_empty_index_and_a_deep_search_answer(self, index):
        assert (await visible(index), await index.versions_without_vectors()) == ([], [])
        assert (await index.count_terms(["word"])).total == 0
        await put(index, entry(1))
        assert ids((await index.by_keywords({"word": 1}, TEAM, 51_200)).rows) == [1]
        assert ids((await index.by_vector(MODEL, AXES[0], TEAM, 51_200)).rows) == [1]
        assert ids((await index.by_keywords({}, TEAM, 9)).rows) == []

    async def test_a_scrub_reaches_the_position(self, index):
        await put(index, entry(1), entry(2))
        await index.replace({1: []}, 2)
        await index.scrub()
        assert (index.scrubbed, await visible(index)) == (2, [2])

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

        writer, seen = asyncio.create_task(write()), set()
        while not writer.done():
            found = sorted(ids((await index.by_keywords({"word": 1}, TEAM, 200)).rows))
            assert len(set(found)) == len(found) and set(found) >= seen
            seen = set(found)
            await asyncio.sleep(0.001)
        await writer


@pytest.mark.parametrize("dimensions", [16, 32])
async def test_vectors_of_two_models_never_meet(tmp_path, dimensions):
    index = await ready(LocalIndex.open, tmp_path)
    await put(index, entry(1))
    await index.use_model(MODEL, 16)
    assert await index.versions_without_vectors() == []
    await index.use_model("another", dimensions)
    assert (index.model, await index.versions_without_vectors()) == ("another", [1])
    assert ids((await index.by_keywords({"word": 1}, TEAM, 9)).rows) == [1]
    assert ids((await index.by_vector("another", np.eye(dimensions)[0], TEAM, 9)).rows) == []
    with pytest.raises(TeamloreError):
        await index.by_vector(MODEL, AXES[0], TEAM, 9)
    await index.close()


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
