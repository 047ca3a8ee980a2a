"""What a release stored opens whole. Never edit the fixtures to pass these."""

import json
import shutil
from pathlib import Path

from pengenuity import Agent, AgentTool, Memory
from scripts import reference
from tests.support.clinic import Clinic
from tests.support.embeddings import WordEmbeddings
from tests.support.scripts import solver

FORMAT_1 = Path(__file__).parent / "fixtures/format_1"
_FIGURES = {"writing_costs", "procedure_figures"}


def test_the_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "Run `make reference`."


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def holds(new, old):
    """Later formats may add fields."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], value) for name, value in old.items())
    return new == old


def is_whole(new, old):
    """Of the lines of two exports. Procedures and their figures have another form now, and tests of their own."""
    new, old = ([line for line in each[1:] if not line.keys() & _FIGURES] for each in (new, old))
    old = [{name: value for name, value in line.items() if name != "procedure"} for line in old]
    return all(holds(*pair) for pair in zip(new, old, strict=True))


def test_a_format_1_store_opens_whole_and_its_run_resumes(server):
    shutil.copytree(FORMAT_1, "old")
    clinic = Clinic()
    server.script(solver("Sent."))
    with Memory("old", embeddings=WordEmbeddings()) as memory:
        memory.export("now.jsonl")
        assert is_whole(lines("now.jsonl"), lines("old/export.jsonl"))
        assert [hit.text for hit in memory.semantic.recall("Ann", all_words=True)] == ["Ann moved to Rome"]
        assert memory.in_namespace("other").recall("東京")[0].metadata == {"deep": [1, None]}
        agent = Agent(tools=[*clinic.tools[:3], AgentTool("send_text", clinic.send_text, "", True)], memory=memory)
        assert agent.resume("last", approve=lambda *_: True).answer == "Sent."
        assert (clinic.calls, clinic.sent) == ([], [("555-0103", "hi")])
        assert agent.run("Which ward is Omar Khan in?").answer == "Cedar"


def test_a_format_1_export_imports(memory):
    assert memory.import_(FORMAT_1 / "export.jsonl").added == sum(
        "memory" in line for line in lines(FORMAT_1 / "export.jsonl")
    )
