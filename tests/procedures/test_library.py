"""What people do with procedures, and how procedures travel."""

import json
import sys
from pathlib import Path

import pytest

from pengenuity import Agent, InputError, Memory
from pengenuity.errors import ConflictError
from pengenuity.memory.internals import store_of
from pengenuity.procedures.store.library import Library
from pengenuity.procedures.store.overview import list_procedures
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


def test_a_decision_on_an_older_state_is_refused(agent, library, shown):
    agent.add_procedure(HOLDER), agent.add_procedure(HOLDER.replace('"]', '"].lower()'))
    seen = shown("holder")
    decisions.retire(library, "holder")
    for stale in (decisions.Seen(version=seen.version), decisions.Seen(revision=seen.revision)):
        with pytest.raises(ConflictError, match="retired"):
            decisions.approve(library, "holder", stale)
        with pytest.raises(ConflictError):
            decisions.roll_back(library, "holder", 1, stale)
        with pytest.raises(ConflictError):
            decisions.add_procedure(library, HOLDER, replacing="holder", seen=stale)
    assert decisions.approve(library, "holder", decisions.Seen(revision=shown("holder").revision)).trust == "trusted"


def test_a_save_that_changes_no_code_alters_neither_author_nor_trust(agent, library, shown):
    id = agent.teach("Fine M-1", [("charge", {"member": "M-1", "amount": 5})], "Done")
    before = shown(id)
    decisions.add_procedure(library, before.source, replacing=id)
    assert shown(id) == before
    reworded = decisions.add_procedure(library, before.source.replace("Only for", "Just for"), replacing=id)
    assert (reworded.version, reworded.author, reworded.trust) == (2, "tracer", "draft")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("loan_id=loan_id", 'loan_id="L-5"', r'now reads get_loan\(loan_id="L-5"\)'),
        ("get_loan(loan_id=loan_id)", '{"member": "M-401", "days_late": 45}', r"no longer reads get_loan"),
    ],
)
def test_an_edit_that_reads_otherwise_says_where(agent, old, new, said):
    agent.add_procedure(REMIND)
    agent.feedback(agent.run(CHASE(4)).run_id, "good")
    with pytest.raises(InputError, match=said):
        agent.add_procedure(REMIND.replace(old, new))


def test_source_that_names_an_unknown_tool_is_refused(agent, library):
    with pytest.raises(InputError, match=r"send_nite.*send_note"):
        agent.add_procedure(REMIND.replace("send_note", "send_nite"))
    assert library.all() == []


def test_a_runbook_finds_its_procedure_whatever_the_spacing(agent, library):
    id = agent.add_procedure("def first(input):\n    return 1", runbook="Count  the\r\nloans.\n")
    assert agent.add_procedure("def second(input):\n    return 2", runbook="Count the loans.") == id
    assert (library.for_runbook(" Count the loans.").name, library.for_runbook("Count the fees.")) == ("second", None)


def test_an_archived_procedure_can_be_listed_and_read(agent, memory, library, shown):
    memory.forget(agent.add_procedure(HOLDER))
    assert (list_procedures(library), [each.name for each in list_procedures(library, archived=True)]) == (
        [],
        ["holder"],
    )
    assert shown("holder").archived


def test_a_second_import_brings_what_is_newer_or_names_the_conflict(agent, memory, lending):
    def fee(amount):
        return REMIND.replace("amount=5", f"amount={amount}")

    def deploy(file):
        return server.import_(file, trust=True).procedures, Library(store_of(server)).get("remind").source

    server = memory.in_namespace("server")
    there = Agent(tools=lending.tools, memory=server)
    there.add_procedure(fee(1))
    for amount in (1, 2, 3, 4):
        agent.add_procedure(fee(amount))
        memory.export(f"{amount}.jsonl", procedures_only=True)
    assert deploy("1.jsonl")[0] == []
    news, source = deploy("3.jsonl")
    assert (news, "amount=3" in source) == (["remind: version 3 of the file is now in force."], True)
    assert there.run(CHASE(4)).usage.model_calls == 0
    assert deploy("2.jsonl") == (["remind: the version here is newer than the file's, and stays."], source)
    id = there.add_procedure(fee(9))
    with pytest.raises(ConflictError, match="remind has been changed both here and in the file"):
        deploy("4.jsonl")
    there.add_procedure(fee(3)), server.forget(id), agent.add_procedure(fee(5))
    memory.export("5.jsonl", procedures_only=True)
    server.import_("5.jsonl", trust=True)
    assert ["amount=5" in each.source for each in Library(store_of(server)).archived()] == [True]


def test_teaching_a_change_says_how_to_approve_it_and_trust_does_both(cli, server, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    Path("tools.py").write_text('def ring(desk: str):\n    """Ring a desk."""\n    return "rung"')
    Path("shown.jsonl").write_text('{"goal": "Ring desk D4", "calls": [["ring", {"desk": "D4"}]], "answer": "Done"}')
    assert "procedures ring_desk --approve" in cli("teach", "shown.jsonl", "--tools", "tools.py").stdout
    assert cli.json("teach", "shown.jsonl", "--tools", "tools.py", "--trust")[0]["trust"] == "trusted"
