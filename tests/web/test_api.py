import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.embeddings import WordEmbeddings
from tests.web.support import FLOOR


def test_memories_are_paged_changed_and_cleaned_up_under_new_settings(served):
    ids = [served.post("/api/memory", json={"text": f"pear {n}"}).json()["id"] for n in range(3)]
    pages = [served.get("/api/memory", params={"q": "pear", "limit": 2, "offset": offset}).json() for offset in (0, 2)]
    assert [(len(page["items"]), page["more"]) for page in pages] == [(2, True), (1, False)]
    assert served.get("/api/memory", params={"q": "pear", "namespace": "other"}).json()["items"] == []
    served.patch(f"/api/memory/{ids[0]}", json={"pinned": True})
    served.patch(
        "/api/settings", json={"retention": {"max_entries": 1}, "vector_memory": {"upstash_token": "hidden-token"}}
    )
    assert "hidden-token" not in served.get("/api/settings").text
    assert served.post("/api/memory/cleanup?dry_run=true").json()["total"] == 2
    assert served.get("/api/health").json()["stats"]["archived"] == 0
    served.post("/api/memory/cleanup")
    assert {item["id"] for item in served.get("/api/memory?status=archived").json()["items"]} == set(ids[1:])


def test_a_conversation_is_learned_with_the_servers_model_or_without(served, server):
    said = [{"role": "user", "content": "Room Maple is on floor 3"}, {"role": "assistant", "content": "Noted."}]
    stored = served.post("/api/memory/learn", json={"messages": said, "thread": "a", "extract": False}).json()
    assert (len(stored["turns"]), stored["added"], server.count) == (2, [], 0)
    learned = served.post("/api/memory/learn", json={"messages": said, "thread": "b"}).json()
    assert ([fact["text"] for fact in learned["added"]], server.count) == (["Room Maple is on floor 3"], 1)
    assert served.post("/api/memory/learn", json={"messages": [{"text": "no role"}]}).status_code == 422


@pytest.mark.parametrize(
    "address",
    ["http://ann:{}@127.0.0.1:9", "ann:{}@127.0.0.1:9", "http://{}@127.0.0.1:9", "http://127.0.0.1:9/?key={}"],
)
def test_no_part_of_an_address_that_may_be_a_password_is_shown(serve, server, configure, monkeypatch, address):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//ann:plum@"))
    configure(vector_memory={"index": "embedded", "chroma_url": address.format("plum/t@pear")})
    served = serve()
    settings = served.get("/api/settings")
    replies = settings.text + served.get("/api/health").text
    assert "plum" not in replies and "pear" not in replies
    shown = next(each["value"] for each in settings.json()["vector_memory"] if each["name"] == "chroma_url")
    assert "127.0.0.1:9" in shown or "?" in address  # an @ after a ? hides all of it
    assert served.patch("/api/settings", json={"vector_memory": {"chroma_url": shown}}).status_code == 422


def test_a_setting_that_the_environment_overrides_is_not_saved(serve, monkeypatch):
    monkeypatch.setenv("UPSTASH_VECTOR_NAMESPACE", "ours")
    served = serve()
    overridden = {s["name"]: s["set_by"] for s in served.get("/api/settings").json()["vector_memory"] if s["set_by"]}
    assert overridden == {"upstash_namespace": "UPSTASH_VECTOR_NAMESPACE"}
    reply = served.patch("/api/settings", json={"vector_memory": {"upstash_namespace": "theirs"}})
    assert (reply.status_code, Path("agent_data/config.yaml").exists()) == (422, False)


def test_an_index_that_lacks_memories_is_never_called_current(serve, server):
    served = serve(embeddings=WordEmbeddings())
    served.memory.remember("pears ripen in the dark")
    assert served.post("/api/vectors/sync").json()["is_current"]
    not_chroma = server.url.removesuffix("/v1")
    served.patch("/api/settings", json={"vector_memory": {"chroma_url": not_chroma, "timeout": 0.2}})
    assert served.get("/api/health").json()["stats"]["vector_index"]["pending"] == 1
    assert not served.post("/api/vectors/sync").json()["is_current"]


def test_strangers_and_bad_input_are_refused(served):
    for headers, status in [
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "evil.test"}, 403),
        ({"Origin": "http://evil.test"}, 403),
    ]:
        assert served.post("/api/memory", json={"text": "x"}, headers=headers).status_code == status
    for path, body, field in [
        ("memory", {"text": "x", "importance": 2}, "importance"),
        ("memory", {"text": " "}, "text"),
        ("runs", {"goal": " "}, "goal"),
        ("runs", {"goal": "x", "tools": ["evil.py"]}, "tools"),
    ]:
        reply = served.post(f"/api/{path}", json=body)
        assert (reply.status_code, field in reply.json()["detail"]) == (422, True)
    assert served.post("/api/memory", content=b" " * 4_300_000).status_code == 413
    assert served.post("/api/memory", content=iter([b" " * 4_300_000])).status_code == 413
    assert served.get("/api/memory").json()["items"] == []


@pytest.mark.browser
def test_schemathesis_finds_no_server_error(served):
    served.agent.add_procedure(FLOOR)
    # Settings stay out: made-up addresses of vector indexes would be contacted.
    options = [
        "--checks",
        "not_a_server_error",
        "--max-examples",
        "10",
        "--seed",
        "1",
        "--exclude-operation-id",
        "change_settings_api_settings_patch",
    ]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{served.base_url}/openapi.json", *options]
    done = subprocess.run(
        [*command, "--phases", "coverage,fuzzing", "-H", f"Authorization: Bearer {served.token}"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:]
