"""What format 2 stored opens whole, and its paused runs go on. Never edit the fixture to pass these."""

import shutil
from pathlib import Path

import pytest

from pengenuity import Agent, Memory
from tests.support.embeddings import WordEmbeddings
from tests.support.lending import Brain, Lending
from tests.test_compatibility import is_whole, lines

FORMAT_2 = Path(__file__).parent / "fixtures/format_2"


@pytest.fixture
def old(server):
    server.script(Brain())
    with Memory(shutil.copytree(FORMAT_2, "old"), embeddings=WordEmbeddings()) as memory:
        yield memory


def test_it_opens_whole(old):
    old.export("now.jsonl")
    assert is_whole(lines("now.jsonl"), lines("old/export.jsonl"))
    assert [hit.text for hit in old.semantic.recall("Ann", all_words=True)] == ["Ann moved to Rome"]
    assert "peanuts" in old.profile() and "full name" in old.in_namespace("other").profile()
    assert old.recall("puppy")[0].thread == "chat"


def test_its_runs_go_on_and_its_procedures_keep_their_trust(old, server):
    lending, runs = Lending(), [line["runs"] for line in lines("old/export.jsonl") if "runs" in line]
    agent = Agent(tools=lending.tools, memory=old, approve=lambda *_: True)
    paused = {run["thread"]: run["id"] for run in runs if run["status"] == "waiting"}
    assert agent.resume(paused["paused-program"]).answer == "Reminded M-801."
    assert agent.run("Please chase loan L-1, should it be late").answer == "Reminded M-101."
    assert (agent.run("Who holds loan L-4?").answer, len(lending.effects), server.count) == ("M-401", 2, 0)
    assert agent.resume(paused["desk"], reply="Welsh").status == "completed"
    assert all(words in server.requests[0].text for words in ("M-301", "Welsh"))


def test_its_export_imports(memory):
    expected = sum("memory" in line for line in lines(FORMAT_2 / "export.jsonl"))
    assert memory.import_(FORMAT_2 / "export.jsonl", trust=True).added == expected
    assert Agent(tools=Lending().tools, memory=memory).run("Who holds loan L-4?").replayed
