"""A runbook's program, cases and inputs through calls by name, rollbacks, imports, cleanup and purges."""

from pathlib import Path

import pytest

from pengenuity import Agent, AgentTool, InputError
from pengenuity.procedures.runbooks.deploying import teach_folders
from pengenuity.procedures.runbooks.skill import write_program
from pengenuity.procedures.trust.decisions import add_procedure, retire, roll_back
from pengenuity.tools.toolbox import tool_set
from tests.support.deposits import READER, RUNBOOK, SOURCE, case, reply, write_skill

ADDRESS = "ines.k77@example.org"
BY_COLUMNS = SOURCE.replace("deposits(input)", "deposits(loan: str)").replace('input["loan"]', "loan")


def exported(memory):
    memory.export("all.jsonl")
    return Path("all.jsonl").read_text()


def test_a_call_by_name_hands_over_with_the_runbook_and_keeps_its_input_private(agent, models):
    agent.add_procedure(SOURCE, runbook=RUNBOOK)
    agent.run_procedure("deposits", input={"loan": "L4711", "from": ADDRESS})
    agent.run_procedure("deposits", input={"loan": "L48", "from": ADDRESS})
    agent.run_procedure("deposits", input={"loan": "unknown"})
    seen = models.acting[0].text
    assert ("if it is 100 or less" in seen, "Someone else wrote it" in seen, "L48" in seen) == (True, True, False)


def test_a_row_of_arguments_is_an_input_too(agent, models, memory, desk):
    agent.add_procedure(BY_COLUMNS)
    agent.run_batch([{"loan": "L48"}, {"loan": "unknown"}], "out.jsonl", procedure="deposits", jobs=1)
    assert (desk.repaid, memory.recall("repay L48", kind="episodic")) == (["L48"], [])
    assert "Someone else wrote it" in models.acting[0].text


def test_a_model_that_stands_in_for_a_retired_program_is_told_the_corrections(agent, models, library):
    models.drafts = [reply(SOURCE), reply(SOURCE.replace("100", "120"))]
    agent.build(RUNBOOK, [case(48)])
    agent.correct("deposits", "The limit is 120 now.")
    retire(library, "deposits")
    agent.run(RUNBOOK, input={"loan": "L110"})
    assert "The limit is 120 now." in models.acting[0].text


def test_a_rollback_keeps_the_cases_that_were_recorded_for_another_question(agent, models, library):
    models.drafts = [reply(READER), reply(READER.replace("Which loan?", "Which one loan?"))]
    id = agent.build(RUNBOOK, [{"input": "Please repay L48", "output": "Done."}]).id
    agent.correct("deposits", "Only one loan a message.")
    roll_back(library, id, 1)
    add_procedure(library, READER.replace("Give back", "Return"))
    assert [test.input for test in library.tests(id)] == ["Please repay L48"]


def test_a_rollback_gives_no_grants_to_code_that_did_not_follow_its_runbook(memory, library, desk):
    for runbook in (RUNBOOK.replace("100", "10"), RUNBOOK):
        write_program(write_skill("deposits", runbook=runbook), SOURCE, [], built_from=RUNBOOK)
        teach_folders(library, tool_set(desk.tools, memory), Path("deposits"))
    assert (library.get("deposits").trust, roll_back(library, "deposits", 1).trust) == ("trusted", "draft")


def test_an_import_puts_no_second_program_beside_a_runbooks_own(agent, memory, desk, library):
    agent.add_procedure(SOURCE, runbook=RUNBOOK)
    elsewhere = memory.in_namespace("elsewhere")
    other = SOURCE.replace("deposits(", "small_deposits(").replace("> LIMIT", ">= LIMIT")
    Agent(tools=desk.tools, memory=elsewhere).add_procedure(other, runbook=RUNBOOK)
    elsewhere.export("other.jsonl", procedures_only=True)
    with pytest.raises(InputError, match="deposits has been changed both here and in the file"):
        memory.import_("other.jsonl", trust=True)
    assert len(library.all()) == 1


def test_cleanup_leaves_a_program_that_was_built_with_no_cases(days, agent, models, memory, library):
    models.drafts = [reply(SOURCE)]
    agent.build(RUNBOOK)
    days(1000)
    memory.cleanup()
    assert [each.name for each in library.all()] == ["deposits"]


def test_a_purge_reaches_corrections_cases_and_inputs(agent, models, memory):
    models.drafts = [reply(SOURCE), reply(SOURCE.replace("100", "120"))]
    agent.build(RUNBOOK, [case(48), {"input": {"loan": "L150", "from": ADDRESS}}])
    agent.run(RUNBOOK, input={"loan": "L7", "from": ADDRESS})
    agent.correct("deposits", f"The limit is 120, says {ADDRESS} of the board.")
    memory.forget(memory.remember(f"Ines is at {ADDRESS}").id, purge=True)
    assert "ines.k77" not in exported(memory)


def test_a_run_can_still_be_rated_after_a_purge_took_a_number_from_a_models_reply(memory, server):
    source = '''def door(input):
    """Open the door."""
    return unlock(code=ask_model("Which code?", data=input, schema={"type": "integer"}))'''
    server.script(lambda request: {"value": 90417})
    agent = Agent(tools=[AgentTool("unlock", lambda code: "open", "Unlock.")], memory=memory)
    agent.add_procedure(source, runbook="Open the door")
    run = agent.run("Open the door", input="It is 90417").run_id
    memory.forget(memory.remember("The door code is 90417").id, purge=True)
    agent.feedback(run, "good")
    assert "90417" not in exported(memory)
