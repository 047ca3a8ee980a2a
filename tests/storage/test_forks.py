"""Each case runs in a process of its own, since pytest's has threads."""

import subprocess
import sys
import textwrap

import pytest

from tests.support.services import new_database

PROGRAM = """
import os, signal, sys, threading
from langchain_core.embeddings import DeterministicFakeEmbedding
from pengenuity import Memory, StorageError
from pengenuity.memory.internals import store_of

def opened():
    return Memory(embeddings=DeterministicFakeEmbedding(size=8))

def forked(work):
    if not (child := os.fork()):
        signal.alarm(60)
        work()
        sys.exit()  # unlike multiprocessing, this frees everything
    assert os.waitpid(child, 0)[1] == 0
"""


def run(source):
    subprocess.run([sys.executable, "-c", PROGRAM + textwrap.dedent(source)], check=True)


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def test_a_child_uses_its_parents_memory_or_opens_its_own(database, monkeypatch):
    if database == "postgres":
        monkeypatch.setenv("AGENT_DATABASE_URL", new_database())
    run("""
        def use(memory, text):
            with memory:
                memory.remember(text)
                assert memory.recall(text)[0].text == text

        with opened() as memory:
            memory.remember_many({"text": f"Crate {n}"} for n in range(300))
            memory.recall("crate")
            forked(lambda: use(memory, "The ramp is closed"))
            forked(lambda: use(opened(), "The lift is stuck"))
            assert memory.recall("The ramp is closed")[0].text == "The ramp is closed"
            assert memory.stats().active == 302
    """)


def test_a_child_embeds_with_its_parents_local_model_and_exits():
    run("""
        with Memory() as memory:
            memory.remember("The ramp is closed")
            memory.remember("Lunch is at noon")  # which is still being embedded
            forked(lambda: memory.remember("The lift is stuck"))
            assert memory.recall("elevator")[0].text == "The lift is stuck"
    """)


def test_a_child_that_was_forked_in_the_middle_of_a_write_is_refused():
    run("""
        def write():
            with store_of(memory).write():
                writing.set(), done.wait()

        def refused():
            try:
                memory.remember("The ramp is closed")
            except StorageError as error:
                assert "forked" in str(error)
            else:
                raise SystemExit("It wrote.")

        with opened() as memory:
            writing, done = threading.Event(), threading.Event()
            threading.Thread(target=write, daemon=True).start()
            writing.wait()
            forked(refused)
            done.set()
            memory.remember("The parent goes on")
    """)
