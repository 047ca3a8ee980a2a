import json
import subprocess
import sys
from pathlib import Path

import pytest


def follow(served, run_id):
    lines = served.get(f"/api/runs/{run_id}/events").text.splitlines()
    return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]


def test_a_run_waits_is_edited_and_is_judged(served):
    id = served.post("/api/runs", json={"goal": "Book a room"}).json()["run_id"]
    assert follow(served, id)[-1]["status"] == "waiting"
    assert (
        served.post(f"/api/runs/{id}/review", json={"decision": "edit", "args": {"room": "Cedar"}}).status_code == 202
    )
    assert follow(served, id)[-1]["status"] == "completed"
    assert served.get(f"/api/runs/{id}").json()["steps"][0]["args"] == {"room": "Cedar"}
    assert served.post(f"/api/runs/{id}/feedback", json={"verdict": "good"}).status_code == 200
    assert "completed" in served.post(f"/api/runs/{id}/resume").json()["detail"]


def test_a_run_is_stopped_and_resumed(served, server):
    server.delay = 0.5
    id = served.post("/api/runs", json={"goal": "Book a room"}).json()["run_id"]
    served.post(f"/api/runs/{id}/stop")
    assert follow(served, id)[-1]["status"] == "interrupted"
    served.post(f"/api/runs/{id}/resume")
    assert follow(served, id)[-1]["status"] == "waiting"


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
    # Settings stay out: made-up addresses of vector indexes would be contacted.
    options = [
        "--checks",
        "not_a_server_error",
        "--max-examples",
        "15",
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
