from pathlib import Path

import pytest

from pengenuity import InputError, Memory, PengenuityError
from pengenuity.models.local import weights
from pengenuity.models.spec import resolve_model
from pengenuity.settings import load_settings
from tests.support.embeddings import WordEmbeddings
from tests.support.http import Server


@pytest.mark.parametrize(
    ("model", "key", "resolved"),
    [
        (None, None, "local"),
        (None, "k", "gpt-6-luna at https://api.openai.com/v1"),
        ("anthropic:x", None, "anthropic:x"),
        ("llama3.2:3b", "k", "llama3.2:3b at https://api.openai.com/v1"),
    ],
)
def test_which_model_is_meant(model, key, resolved):
    assert str(resolve_model(model, load_settings({"chat.api_key": key}))) == resolved


def test_an_interrupted_conversion_leaves_nothing_broken(monkeypatch, tmp_path):
    def interrupted(checkpoint, target):
        target.write_bytes(b"GGUF half")
        raise KeyboardInterrupt

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(weights, "_cached", lambda repository, file: Path(file))
    monkeypatch.setattr("pengenuity.models.local.convert.convert", interrupted)
    with pytest.raises(KeyboardInterrupt):
        weights.fetch_weights("")
    assert (weights.find_weights(""), list(tmp_path.rglob("*.partial"))) == (None, [])


@pytest.mark.parametrize("provider", ["openai", "voyage"])
def test_hosted_embedders(monkeypatch, provider):
    def embed(asked):
        vectors = WordEmbeddings().embed_documents(asked.json["input"])
        return {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}

    with Server(embed) as server:
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", "hosted-key-1")
        with Memory(embeddings=provider) as memory:
            memory.remember("red kite")
            assert "meaning: 1.00" in memory.recall("red kite")[0].reasons
            server.answer = lambda asked: (401, {"error": "bad key hosted-key-1"})
            with pytest.raises(PengenuityError, match=r"401.*\[secret\]"):
                memory.remember("grey heron")


def test_another_dimension_under_the_same_name_is_noticed():
    class Nameless:
        def __init__(self, size):
            self.embed_query, self.embed_documents = (
                WordEmbeddings(size=size).embed_query,
                WordEmbeddings(size=size).embed_documents,
            )

    with Memory(embeddings=Nameless(8)) as memory:
        memory.remember("pear")
    with Memory(embeddings=Nameless(12)) as memory, pytest.raises(InputError, match=r"8 dimensions.*12 dimensions"):
        memory.recall("pear")
