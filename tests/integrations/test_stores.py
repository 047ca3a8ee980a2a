from hypothesis import given
from hypothesis import strategies as st
from langgraph.store.memory import InMemoryStore

from pengenuity import Memory
from pengenuity.integrations import MemoryStore, MemoryVectorStore

LABELS = st.sampled_from(["a", "b", "a b", "ab"])
PATHS = st.lists(LABELS, min_size=1, max_size=3).map(tuple)
VALUES = st.fixed_dictionaries(
    {"n": st.integers(0, 3)},
    optional={"tag": LABELS, "deep": st.dictionaries(LABELS, st.none() | st.booleans(), max_size=1)},
)
FILTERS = (
    st.none()
    | VALUES
    | st.fixed_dictionaries(
        {"n": st.dictionaries(st.sampled_from(["$gt", "$lte", "$ne"]), st.integers(0, 3), min_size=1)}
    )
)
PATTERNS = st.none() | st.lists(LABELS | st.just("*"), min_size=1, max_size=2).map(tuple)


def test_the_store_agrees_with_langgraphs_own():
    with Memory(embeddings="none") as memory:

        @given(
            st.lists(st.tuples(PATHS, LABELS, st.none() | VALUES), max_size=12),
            PATHS,
            FILTERS,
            PATTERNS,
            PATTERNS,
            st.integers(1, 3),
        )
        def check(writes, path, filter, prefix, suffix, depth):
            memory.forget_all()
            ours, theirs = MemoryStore(memory), InMemoryStore()
            for namespace, key, value in writes:
                for store in (ours, theirs):
                    store.delete(namespace, key) if value is None else store.put(namespace, key, value)
                assert getattr(ours.get(namespace, key), "value", None) == value

            def found(store, under, **options):
                return {(item.namespace, item.key): item.value for item in store.search(under, limit=99, **options)}

            assert found(ours, path[:-1], filter=filter) == found(theirs, path[:-1], filter=filter)
            kept = InMemoryStore()  # the original also lists namespaces that have been emptied
            for (namespace, key), value in found(theirs, ()).items():
                kept.put(namespace, key, value)
            asked = {"prefix": prefix, "suffix": suffix, "max_depth": depth, "limit": 3, "offset": depth - 1}
            assert ours.list_namespaces(**asked) == kept.list_namespaces(**asked)

        check()


async def test_search_by_query_and_time_to_live(memory, days):
    store = MemoryStore(memory)
    await store.aput(("u", "1"), "a", {"text": "likes plums"}, ttl=2 * 24 * 60)
    await store.aput(("u", "1"), "b", {"text": "owns a boat"})
    await store.aput(("u", "2"), "a", {"text": "likes plums too"})
    assert [item.key for item in await store.asearch(("u", "1"), query="plums")] == ["a", "b"]
    for _ in range(3):
        days(1.5)
        assert store.get(("u", "1"), "a")
    days(3)
    assert store.get(("u", "1"), "a") is None


def test_a_callers_records_are_left_alone_by_upkeep(memory, days):
    store = MemoryVectorStore(memory)
    metadata = {"deep": {"list": [1, None, {"x": 2.5}]}, "empty": []}
    store.add_texts(["Ann lives in Oslo", "Ann lives in Oslo", "Ann moved to Rome"], [metadata, {"n": 1}, {"n": 2}])
    days(400)
    assert (memory.cleanup(), memory.dedupe(), len(store.similarity_search("Ann"))) == ([], [], 3)
    assert store.similarity_search("Ann", filter={"empty": []})[0].metadata == metadata
    assert [found.page_content for found in store.similarity_search("Oslo", filter={"n": {"$gt": 1}})] == [
        "Ann moved to Rome"
    ]
    assert (
        len({found.page_content for found in store.max_marginal_relevance_search("Ann Oslo", k=2, lambda_mult=0.3)})
        == 2
    )
    assert all(0 <= score <= 1 for _, score in store.similarity_search_with_relevance_scores("Ann"))
