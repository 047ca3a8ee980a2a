"""With the local embedder, `remember` returns before the vector is made. Nobody can tell by the results."""

import subprocess
import sys
import threading

import pytest

from pengenuity import InputError, Memory
from pengenuity.memory.index.background_task import BackgroundTask
from tests.support.embeddings import WordEmbeddings

NOTES = ["The ramp is closed", "The lift is stuck", "Lunch is at noon"]
KILLED = """
import os, sys
from pengenuity import Memory
from pengenuity.memory.index.background_task import BackgroundTask
BackgroundTask.start = lambda self: None
memory = Memory("killed")
for note in sys.argv[1:]:
    memory.remember(note)
os._exit(0)
"""
FORKED = """
import os, signal, sys, threading
os.register_at_fork(before=lambda: task.start())  # the oldest hook runs last, as another thread might
from pengenuity.memory.index.background_task import BackgroundTask
forked = threading.Event()
task = BackgroundTask(forked.wait)
child = os.fork()
forked.set()
signal.alarm(20)
task.finish()
sys.exit(child and os.waitstatus_to_exitcode(os.wait()[1]))
"""


def ranking(memory, query, **filters):
    return [(hit.text, pytest.approx(hit.score, abs=0.001), hit.reasons) for hit in memory.recall(query, **filters)]


@pytest.mark.parametrize("query", ["elevator", "Is the lift working?"])
def test_recall_ranks_alike_at_once_and_after_a_kill(query):
    with Memory("together") as memory:
        memory.remember_many({"text": note} for note in NOTES)
        expected = [(hit.text, hit.score, hit.reasons) for hit in memory.recall(query)]
    assert expected[0][0] == "The lift is stuck"
    with Memory("one by one") as memory:
        for note in NOTES:
            memory.remember(note)
        assert ranking(memory, query) == expected
    subprocess.run([sys.executable, "-c", KILLED, *NOTES], check=True)
    with Memory("killed") as memory:
        assert ranking(memory, query) == expected


def test_the_last_of_quick_edits_is_the_one_that_is_found():
    with Memory() as memory:
        memory.remember("Lunch is at noon")
        for note in [*["The ramp is closed", "Whales sing at night"] * 10, "The lift is stuck"]:
            memory.remember(note, id="status")
        hit = memory.recall("elevator")[0]
        assert (hit.id, hit.relevance > 0.4) == ("status", True)
        assert memory.recall("ocean mammals")[0].relevance < 0.2


def test_a_store_that_was_reindexed_meanwhile_refuses_the_old_embedder():
    with Memory("shared") as memory:
        memory.remember_many({"text": note} for note in NOTES)
    with Memory("shared") as memory:
        memory.recall("elevator")
        Memory("shared", embeddings=WordEmbeddings(), reindex=True).close()
        with pytest.raises(InputError, match="pengenuity reindex"):
            memory.remember("The door is open")


def test_a_forked_child_does_not_wait_for_its_parents_round():
    assert subprocess.run([sys.executable, "-c", FORKED], check=False).returncode == 0


def test_a_steady_writer_does_not_keep_a_reader_waiting():
    stop, rounds = threading.Event(), []

    def work():
        rounds.append(None)
        if not stop.wait(0.001):
            task.start()

    task = BackgroundTask(work)
    task.start()
    task.finish()
    stop.set()
    assert rounds


def test_a_failure_is_reported_and_the_next_round_runs(caplog):
    outcomes = [OSError("the disk is full"), None]

    def work():
        if error := outcomes.pop(0):
            raise error

    task = BackgroundTask(work)
    for _ in range(2):
        task.start()
        task.finish()
    assert not outcomes
    assert "the disk is full" in caplog.text
