import base64

import httpx
import pytest

from pengenuity import Memory
from pengenuity.memory.internals import store_of
from tests.support import services, upstash
from tests.support.embeddings import WordEmbeddings
from tests.support.http import Server


@pytest.mark.parametrize("similarity", ["COSINE", "DOT_PRODUCT", "EUCLIDEAN"])
def test_every_kind_of_upstash_index_gives_cosines(configure, similarity):
    with Server(upstash.Upstash(similarity=similarity)) as server:
        configure(vector_memory={"upstash_url": server.url, "upstash_token": upstash.TOKEN})
        with Memory(embeddings=WordEmbeddings()) as memory:
            memory.remember("ripe pear")
            store = store_of(memory)
            assert store.vectors.flush()
            query = store.embeddings.embed_query("green pear")
            found = store.backend.link().index.search([store.vectors.collection("semantic")], query, 1)
    assert list(found.values()) == [pytest.approx(0.5, abs=0.01)]


@pytest.mark.services
def test_a_chroma_server_is_reached_under_a_proxys_path_and_password(configure, caplog):
    def proxy(asked):
        if asked.headers.get("authorization") != f"Basic {base64.b64encode(b'ann:plum-4471').decode()}":
            return 401, "Who?"
        if is_down or not asked.path.startswith("/chroma/"):
            return 502, "Nothing is there."
        url = services.address("TEST_CHROMA_URL") + asked.path.removeprefix("/chroma")
        reply = httpx.request(asked.method, url, params=asked.query, json=asked.json)
        return reply.status_code, reply.json()

    is_down = False
    with Server(proxy) as server:
        configure(
            vector_memory={"chroma_url": server.url.replace("//", "//ann:plum-4471@") + "/chroma/", "timeout": 20}
        )
        with Memory(embeddings=WordEmbeddings()) as memory:
            memory.remember("ripe pear")
            status = memory.stats().vector_index
            assert (status.mode, status.pending) == ("Online", 0)
            is_down = True
            status = memory.stats().vector_index
    assert status.mode == "Fallback"
    assert "plum-4471" not in f"{status} {caplog.text}"
