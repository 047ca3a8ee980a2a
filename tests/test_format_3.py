"""What format 3 stored opens whole, and its work goes on. Never edit the fixture to pass these."""

import shutil
from pathlib import Path

import pytest

from pengenuity import Agent, InputError, Memory
from pengenuity.agent.runner import run_options
from pengenuity.jobs.service import Service
from pengenuity.memory.internals import settings_of
from pengenuity.tools.toolbox import tool_set
from tests.support.cli import wait_for
from tests.support.embeddings import WordEmbeddings
from tests.support.lending import Lending
from tests.test_compatibility import holds, lines

FORMAT_3 = Path(__file__).parent / "fixtures/format_3"
RUNBOOK = "Charge the member of a loan 5 if it is over a month late. Ask first if the loan is disputed."


@pytest.fixture
def old(server):
    with Memory(shutil.copytree(FORMAT_3, "old"), embeddings=WordEmbeddings()) as memory:
        yield memory


def run_with(status):
    [run] = [line["runs"] for line in lines("old/export.jsonl") if line.get("runs", {}).get("status") == status]
    return run["id"]


def test_it_opens_whole(old):
    old.export("now.jsonl")
    assert all(holds(*pair) for pair in zip(lines("now.jsonl")[1:], lines("old/export.jsonl")[1:], strict=True))
    assert [hit.text for hit in old.recall("Ann", tags=["home"])] == ["Ann moved to Rome"]
    assert old.in_namespace("other").recall("東京")[0].text == "東京 is far"


def test_its_programs_keep_their_trust_and_its_rows_stay_done(old, server):
    lending = Lending()
    agent = Agent(tools=lending.tools, memory=old)
    summary = agent.run_batch([{"loan": "L-3"}, {"loan": "L-4"}], "old/fees.jsonl", runbook=RUNBOOK)
    assert (summary.passed, lending.effects) == (2, [])
    assert agent.resume(run_with("waiting"), reply="yes").data == {"fee": 5}
    assert (agent.run("Who holds loan L-4?").answer, lending.effects, server.count) == (
        "M-401",
        [("charge", "M-501")],
        0,
    )
    with pytest.raises(InputError, match="retired"):
        agent.run_procedure("remind", loan_id="L-4")


def test_its_queued_run_goes_on_and_its_key_is_remembered(old):
    lending = Lending()
    with Service(old, list(tool_set(lending.tools, old).values()), run_options(settings_of(old))) as service:
        journal = service.runner(old).journal
        wait_for(lambda: journal.status(run_with("queued")) == "completed")
        again = journal.draft(RUNBOOK, service.options, input={"loan": "L-4"}, trigger="returns")
        assert service.queue.add(service.lane, journal, again, key="message-1").run_id == run_with("queued")
    assert lending.effects == [("charge", "M-401")]


def test_its_export_imports(memory):
    expected = sum("memory" in line for line in lines(FORMAT_3 / "export.jsonl"))
    assert memory.import_(FORMAT_3 / "export.jsonl", trust=True).added == expected
    assert Agent(tools=Lending().tools, memory=memory).run(RUNBOOK, input={"loan": "L-3"}).data == {"fee": 0}
