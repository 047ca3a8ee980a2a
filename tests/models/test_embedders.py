import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from pengenuity import Memory
from pengenuity.errors import ProviderError
from pengenuity.models.embeddings import DEFAULT_MODELS, load_embedder
from pengenuity.settings import load_settings


@pytest.fixture
def replies(monkeypatch):
    """Statuses and bodies, which a local server gives in turn as OpenAI's embeddings."""
    waiting = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, body = waiting.pop(0)
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        yield waiting
        server.shutdown()


def embed(spec, *texts):
    return [chunks[0].tolist() for chunks in load_embedder(spec, load_settings()).embed_texts(texts)]


def test_an_index_of_zero_may_be_left_out(replies):
    replies.append((200, {"data": [{"index": 1, "embedding": [0, 1]}, {"embedding": [1, 0]}]}))
    assert embed("openai", "first", "second") == [[1, 0], [0, 1]]


def test_a_busy_service_is_asked_again_and_a_spent_quota_is_named(replies):
    replies += [(429, {}), (503, {}), (200, {"data": [{"embedding": [1, 0]}]})]
    assert embed("openai", "text") == [[1, 0]]
    replies += [(429, {"error": {"code": "insufficient_quota"}})] * 4 + [(200, {})]  # the SDK tries again three times
    with pytest.raises(ProviderError, match="insufficient_quota"):
        embed("openai", "text")
    assert len(replies) == 1


def named_like_e5(parent):
    """The default model, in a folder with the name of one that expects prefixes."""
    embed("local", "so that it is downloaded")
    folder = Path(parent, "e5-small-v2").absolute()
    folder.mkdir(parents=True)
    for file in ("tokenizer.json", "onnx/model.onnx"):
        shutil.copy(hf_hub_download(DEFAULT_MODELS["local"], file, local_files_only=True), folder)
    return f"local:{folder}"


def test_prefixes_are_added_but_not_to_a_store_that_was_made_without(monkeypatch, caplog):
    with monkeypatch.context() as earlier:
        earlier.setattr("pengenuity.models.embeddings.onnx.PREFIXES", {})
        with Memory(embeddings=named_like_e5("old")) as memory:
            memory.remember("The pump leaks")
    e5 = named_like_e5("new")
    assert embed(e5, "The pump leaks") == embed("local", "passage: The pump leaks")

    def nearness(**options):
        with Memory(embeddings=e5, **options) as memory:
            return memory.recall("The pump leaks")[0].reasons[1]

    assert nearness() == "meaning: 1.00" and "reindex" in caplog.text
    assert nearness(reindex=True) == nearness() != "meaning: 1.00"
