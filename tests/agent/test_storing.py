"""When a run's results reach the journal, the disk and the vector index."""

import sqlite3
from contextlib import closing

import chromadb
from sqlalchemy import event

from pengenuity import Agent, AgentTool, Memory
from pengenuity.memory.internals import store_of
from pengenuity.runs.ownership import heartbeat
from pengenuity.system.background import in_thread
from tests.support.chat_server import call
from tests.support.cli import wait_for
from tests.support.embeddings import WordEmbeddings
from tests.support.scripts import solver

PROCEDURE = """
def look_twice_and_send():
    "Look twice, and send."
    look(number=1)
    look(number=2)
    send()
    return "Sent."
"""


def test_results_are_stored_before_the_next_call_and_only_changes_wait_for_the_disk(server, tmp_path):
    seen, synced = [], []

    def note():
        with closing(sqlite3.connect(tmp_path / "store" / "memory.db")) as other:
            types = [row[0] for row in other.execute("SELECT json_extract(data, '$.type') FROM run_events")]
        seen.append((types.count("called"), synced[-1]))

    def on_commit(connection):
        synced.append(connection.connection.driver_connection.execute("PRAGMA synchronous").fetchone() == (2,))

    tools = [AgentTool("look", lambda number: note(), "Look.", read_only=True), AgentTool("send", note, "Send.")]
    with Memory(tmp_path / "store", embeddings="none") as memory:
        agent = Agent(tools=tools, memory=memory)
        agent.add_procedure(PROCEDURE)
        event.listen(store_of(memory).database.engine, "commit", on_commit)
        assert agent.run_procedure("look_twice_and_send").answer == "Sent."
        assert seen == [(0, False), (1, False), (2, True)]
        assert synced[-2:] == [True, True]  # the change's result, and the end
        agent.add_procedure('def look_once():\n    "Look."\n    look(number=1)')
        assert agent.run_procedure("look_once").replayed
        assert synced[-1] is True  # an answer that was given is kept


def test_a_lease_is_renewed_during_a_long_call_even_after_a_beat_found_no_thread(memory, server, monkeypatch, caplog):
    def fail_once(work):
        monkeypatch.setattr(heartbeat, "in_thread", in_thread)
        raise RuntimeError("can't start new thread")

    def lease_until():
        with closing(sqlite3.connect("agent_data/memory.db")) as other:
            return other.execute("SELECT lease_until FROM runs").fetchone()[0]

    def wait():
        """Wait for the renewal."""
        before = lease_until()
        monkeypatch.setattr(heartbeat, "in_thread", fail_once)
        wait_for(lambda: lease_until() > before)
        return "renewed"

    server.script(solver(call("wait"), lambda request: request.results[-1]))
    assert Agent(tools=[wait], memory=memory).run("Wait").answer == "renewed"
    assert "can't start new thread" in caplog.text


def test_a_long_result_is_found_without_an_embedding_and_closing_fills_chroma(server, tmp_path):
    embedded = []

    class Watched(WordEmbeddings):
        def embed_query(self, text):
            embedded.append(text)
            return super().embed_query(text)

    report = "Nothing happened. " * 50 + "The kestrel was ringed."
    fact = {"text": "The user keeps birds.", "quote": "I keep birds", "about": "user"}
    server.script(solver(call("report"), "Done.", facts=[fact]))
    with Memory(tmp_path / "store", embeddings=Watched()) as memory:
        Agent(tools=[AgentTool("report", lambda: report, "The report.", read_only=True)], memory=memory).run(
            "I keep birds. Fetch the report."
        )
        assert report in memory.recall("kestrel ringed")[0].text
    assert not any("Nothing happened" in text for text in embedded)
    client = chromadb.PersistentClient(tmp_path / "store" / "chroma", chromadb.Settings(anonymized_telemetry=False))
    with closing(client):
        filled = {collection.metadata["kind"] for collection in client.list_collections() if collection.count()}
    assert filled == {"episodic", "semantic", "procedural"}
