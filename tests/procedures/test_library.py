"""What people do with procedures, and how procedures travel."""

import json
import sys
from pathlib import Path

import pytest

from pengenuity import Agent, InputError, Memory
from pengenuity.procedures.trust import decisions
from tests.support.chat_server import call
from tests.support.lending import HOLDER, REMIND
from tests.support.services import new_database

CHASE = "Chase loan L-{} if it is late".format
TOOLS = '''
def get_loan(loan_id: str) -> dict:
    """A loan."""
    return {"member": "Ines"}
'''


@pytest.mark.parametrize(("line", "named"), [("yield 1", "yield"), ("del loan_id", "del"), ("x = = 1", "syntax")])
def test_source_that_cannot_run_names_its_line(agent, line, named):
    with pytest.raises(InputError, match=f"line 3.*{named}"):
        agent.add_procedure(f"def f(loan_id: str):\n    pass\n    {line}\n")


def test_an_edit_must_pass_the_tests_and_come_from_the_latest_version(agent, library, shown):
    id = agent.add_procedure(REMIND)
    agent.feedback(agent.run(CHASE(4)).run_id, "good")
    dearer = REMIND.replace("amount=5", "amount=9")
    with pytest.raises(InputError, match=r"fails its test 'Chase loan L-4.*amount=9"):
        agent.add_procedure(dearer)
    assert agent.add_procedure(REMIND.replace("Reminded", "Wrote to")) == id
    with pytest.raises(InputError, match="changed since version 1"):
        decisions.add_procedure(library, dearer, replacing=id, seen=decisions.Seen(1), drop_tests=True)
    decisions.add_procedure(library, dearer, replacing=id, seen=decisions.Seen(2), drop_tests=True)
    assert (shown().version, shown().tests) == (3, [])


@pytest.mark.parametrize("trust", [False, True])
def test_an_imported_procedure_is_a_draft_unless_the_user_trusts_the_file(agent, memory, brain, lending, trust):
    agent.add_procedure(REMIND), agent.add_procedure(HOLDER)
    memory.export("procedures.jsonl", procedures_only=True)
    with Memory("elsewhere", embeddings="none") as other:
        there = Agent(tools=lending.tools, memory=other)
        there.add_procedure("def holder():\n    return 'ours'")
        assert other.import_("procedures.jsonl", trust=trust).added == 2
        assert (there.run(CHASE(1)).replayed, len(brain.vetting)) == (True, 0 if trust else 1)
        assert (there.run("Who holds loan L-2?").answer, there.run_procedure("holder").answer) == ("M-201", "ours")


def test_an_export_that_holds_a_version_twice_is_refused_by_its_line(agent, memory):
    agent.add_procedure(HOLDER)
    memory.export("procedures.jsonl", procedures_only=True)
    heading, line = map(json.loads, Path("procedures.jsonl").read_text().splitlines())
    line["procedure"]["versions"] *= 2
    Path("procedures.jsonl").write_text(f"{json.dumps(heading)}\n{json.dumps(line)}\n")
    with (
        Memory("elsewhere", embeddings="none") as other,
        pytest.raises(InputError, match=r"line 2: .* is broken"),
    ):
        other.import_("procedures.jsonl")


def test_a_purged_text_leaves_the_tests_and_the_examples(agent, memory, lending):
    lending.loans["L-1"]["remark"] = "Ines lives at 4 Quince Lane"
    agent.add_procedure(HOLDER.replace("Who holds", "Ines lives at 4 Quince Lane, so who holds"))
    agent.feedback(agent.run_procedure("holder", loan_id="L-1").run_id, "good")
    memory.forget(memory.remember("Ines lives at 4 Quince Lane").id, purge=True)
    memory.export("all.jsonl")
    assert "Quince" not in Path("all.jsonl").read_text()


def test_the_command_line(cli, server, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    Path("tools.py").write_text(TOOLS)
    Path("holder.py").write_text(HOLDER.replace("\n", "\r\n"), encoding="utf-8-sig", newline="")
    Path("editor.py").write_text(
        "import sys\np = sys.argv[1]\ns = open(p).read()\nopen(p, 'w').write(s[:-1] + '.upper()')"
    )
    [taught] = cli.json("teach", "holder.py", "--tools", "tools.py")
    cli("procedures", "holder", "--edit", env={"VISUAL": f"{sys.executable} editor.py"})
    assert cli("run", "Who holds loan L-9?", "--tools", "tools.py").stdout == "INES\n"
    assert '+    return get_loan(loan_id=loan_id)["member"].upper()' in cli("procedures", "holder", "--versions").stdout
    assert cli.json("procedures", "holder", "--retire")["trust"] == "retired"
    back = cli.json("procedures", taught["id"], "--roll-back", "1")
    assert (back["source"], back["version"], back["trust"], back["attempts"]) == (taught["source"], 3, "retired", 1)
    assert cli("procedures", "holder", "--approve", "--version", "2", code=2).stderr
    cli("procedures", "holder", "--approve")
    assert cli("procedures").stdout.split("\n")[1].split()[:2] == ["holder", "trusted"]
    assert json.loads(cli("export", "skills", "--skills", "--json").stdout)["skills"] == 1
    assert "Who holds" in Path("skills/holder/SKILL.md").read_text()
    assert server.count == 0


@pytest.mark.services
def test_procedures_work_in_postgresql(brain, lending):
    with Memory(database_url=new_database(), embeddings="none") as memory:
        agent = Agent(tools=lending.tools, memory=memory)
        id = agent.add_procedure(REMIND)
        agent.feedback(agent.run(CHASE(4)).run_id, "good")
        brain.moves = [call("remind", loan_id="L-2")]
        assert agent.run("Remind the member if loan L-2 is overdue").replayed
        assert memory.stats().procedures == {"count": 1, "attempts": 2, "successes": 2, "success_rate": 1}
        memory.forget(id, purge=True)
        assert not agent.run(CHASE(4)).replayed
