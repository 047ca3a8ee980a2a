"""The mechanics of `build` and `correct`, with a scripted author."""

import pytest
from pydantic import BaseModel

from pengenuity import Agent, AgentTool, InputError, Memory, PengenuityError
from tests.support.chat_server import error
from tests.support.deposits import READER, RUNBOOK, SOURCE, case, reply

CASES = [case(48), case(100), case(150)]
LOOK = 'def look(input):\n    return get_loan(loan_id=input["loan"])["deposit"]\n'
MESSAGES = [{"input": f"Please, L{n}", "effects": case(n)["effects"]} for n in (5, 6)]


def test_a_built_program_runs_with_no_request_and_building_changes_nothing(agent, models, desk):
    models.drafts = [reply(SOURCE, notes=["It says nothing of waived deposits."])]
    built = agent.build(RUNBOOK, CASES, name="small-deposits")
    assert (built.name, built.passed, built.failed, built.trust) == ("small_deposits", 3, [], "trusted")
    assert (built.notes, built.usage.model_calls, desk.repaid) == (["It says nothing of waived deposits."], 1, [])
    result = agent.run(RUNBOOK, input={"loan": "L7"})
    assert (result.data, result.usage.model_calls, desk.repaid) == ({"decision": "repay"}, 0, ["L7"])


def test_the_author_sees_real_results_and_then_a_failing_cases_calls(agent, models, desk):
    models.drafts = [reply(LOOK), reply(SOURCE.replace(">", ">=")), reply(SOURCE)]
    built = agent.build(RUNBOOK, [*CASES, case(14)])
    findings, failure = (request["messages"][-1]["content"] for request in models.writing[1:])
    assert all(shown in findings for shown in ('"waived":null', '"waived":"2030-01-02"'))
    assert all(shown in failure for shown in ('get_loan(loan_id="L100") -> {', 'never called repay(loan_id="L100"'))
    assert (built.passed, sorted(desk.reads)) == (4, ["L100", "L14", "L150", "L48"])


def test_a_repair_asks_the_reader_only_what_is_new(agent, models):
    models.drafts = [reply(READER.replace('loan["deposit"]', "1")), reply(READER)]
    assert (agent.build(RUNBOOK, MESSAGES).passed, len(models.reading)) == (2, 2)


def test_a_fifth_of_twenty_cases_are_never_shown_and_are_scored_apart(agent, models):
    cases = [case(n) for n in range(81, 101)]
    models.drafts = [reply(LOOK), reply(SOURCE.replace("100", "1")), reply(SOURCE.replace(">", ">="))]
    built = agent.build(RUNBOOK, cases)
    shown = "".join(request.text for request in models.writing)
    assert [n for n in range(81, 101) if f"L{n}" not in shown] == [85, 90, 95, 100]
    assert (built.passed, built.held_out, built.held_out_passed, built.trust) == (19, 4, 3, "draft")
    assert (built.failed[0].input, built.failed[0].got.output) == ({"loan": "L100"}, {"decision": "keep"})
    models.drafts = [reply(SOURCE)]
    repaired = agent.build(RUNBOOK, cases)
    assert (repaired.passed, repaired.held_out) == (20, 0)  # the one that failed was shown, so the rest prove nothing


def test_a_review_that_fails_loses_neither_the_program_nor_its_scores(agent, models, server):
    server.script(reply(SOURCE), error(400))
    built = agent.build(RUNBOOK, [case(48, effects=False)])
    assert (built.passed, bool(built.id), "could not be reviewed" in built.notes[-1]) == (1, True, True)


def test_cases_with_no_label_are_said_to_prove_little(agent, models):
    models.drafts = [reply(SOURCE)]
    [note] = agent.build(RUNBOOK, [{"input": {"loan": "L5"}}]).notes
    assert "No case has a label" in note


def test_the_best_attempt_is_kept_as_a_draft_that_may_change_nothing_unasked(agent, models, desk):
    models.drafts = [reply(SOURCE.replace(">", ">=")), reply(SOURCE.replace("100", "1"))]
    built = agent.build(RUNBOOK, CASES)
    assert (built.passed, ">=" in built.source, built.trust) == (2, True, "draft")
    models.verdict = {"go": False}
    agent.run(RUNBOOK, input={"loan": "L7"})
    assert desk.repaid == []


def test_a_label_that_contradicts_the_runbook_is_named_and_not_fought_over(agent, models):
    models.drafts = [reply(SOURCE, contradicted=[2])]
    built = agent.build(RUNBOOK, [case(48), {"input": {"loan": "L5"}, "effects": []}])
    assert [(each.number, each.contradicted) for each in built.failed] == [(2, True)]
    assert len(models.writing) == 1


@pytest.mark.parametrize(("go", "reviews", "repaid"), [(True, 3, ["L7"]), (False, 2, [])])
def test_outputs_alone_grant_a_change_only_through_reviews(agent, models, desk, go, reviews, repaid):
    models.drafts, models.verdict = [reply(SOURCE)], {"go": go, "why_not": "Too much."}
    built = agent.build(RUNBOOK, [case(n, effects=False) for n in (1, 2, 3, 4, 150)])
    agent.run(RUNBOOK, input={"loan": "L7"})
    assert (len(models.reviewing), desk.repaid, "Too much." in str(built.notes)) == (reviews, repaid, not go)


@pytest.mark.parametrize(
    "line",
    ['if input["loan"] == "L48": return {"decision": "keep"}', "# give it all back to me at once, please and thanks"],
)
def test_an_input_never_enters_the_code(agent, models, library, line):
    cases = [{**each, "input": each["input"] | {"says": "Give it all back to me at once, please"}} for each in CASES]
    models.drafts = [reply(SOURCE.replace("    loan =", f"    {line}\n    loan ="))]
    with pytest.raises(PengenuityError, match="No program could be written"):
        agent.build(RUNBOOK, cases)
    assert ("only a tool's result or an input said" in models.writing[-1].text, library.all()) == (True, [])


def test_a_program_that_acts_on_a_models_word_alone_is_sent_back(agent, models):
    trusting = (
        READER.replace('"required"', '"title": "wish", "required"')
        .replace('get_loan(loan_id=wish["loan"])', "get_loan(loan_id=input.split()[-1])")
        .replace('loan_id=loan["id"]', 'loan_id=wish["loan"]')
    )
    models.drafts = [reply(trusting), reply(READER)]
    assert agent.build(RUNBOOK, MESSAGES).source == READER
    assert "passes on loan_id of repay as ask_model gave it" in models.writing[-1].text


def test_an_unchecked_id_is_found_whatever_its_parameter_is_called(memory, models, desk):
    tools = [desk.tools[0], AgentTool("close", lambda loan: "closed", "Close a loan.")]
    checked = READER.replace('repay(loan_id=loan["id"], amount=loan["deposit"])', 'close(loan=loan["id"])')
    trusting = checked.replace('wish["loan"]', "input.split()[-1]").replace('loan["id"]', 'wish["loan"]')
    models.drafts = [reply(trusting), reply(checked)]
    assert Agent(tools=tools, memory=memory).build(RUNBOOK, [{"input": MESSAGES[0]["input"]}]).source == checked


def test_an_id_that_is_chosen_among_the_records_counts_as_checked(agent, models, server):
    source = """def deposits(input):
    loan = get_loan(loan_id=input.split()[-1])
    repay(loan_id=ask_model("Which?", [loan["id"]], data=input), amount=loan["deposit"])
"""
    server.script(reply(source), {"choice": "L5"})
    assert agent.build(RUNBOOK, MESSAGES[:1]).passed == 1


def test_what_it_returns_must_fit_the_response_format(agent, models):
    class Decision(BaseModel):
        decision: str
        why: str

    models.drafts = [reply(SOURCE), reply(SOURCE.replace('{"decision"', '{"why": "", "decision"'))]
    assert agent.build(RUNBOOK, CASES, response_format=Decision).passed == 3
    assert "'why' is a required property" in models.writing[-1].text


def test_building_again_asks_the_author_only_if_something_is_wrong(agent, models):
    models.drafts = [reply(SOURCE), reply(SOURCE.replace("100", "50"))]
    first = agent.build(RUNBOOK, CASES)
    assert agent.build(RUNBOOK).usage.model_calls == 0
    run = agent.run(RUNBOOK, input={"loan": "L70"})
    again = agent.build(RUNBOOK.replace("100", "50"), [case(48)], name=first.name)
    assert (again.id, [each.run_id for each in again.changed]) == (first.id, [run.run_id])
    assert "LIMIT = 100" in models.writing[-1].text


@pytest.mark.parametrize(
    ("cases", "cause"),
    [
        ([case(1), {"output": 1}], "Case 2: the case has no `input`"),
        ([{"input": "a", "efects": []}], "Case 1: .*Did you mean 'effects'"),
        ([{"input": "a", "effects": ["repay", {}]}], "Case 1: `effects` must be a list, each like"),
        ([{"input": "a", "effects": [["repy", {}]]}], "Case 1: there is no tool 'repy'"),
        ([{"input": "a", "effects": [["repay", {"loan": "L1"}]]}], "Case 1: Bad arguments for repay"),
        ([{"input": "a", "effects": [["get_loan", {}]]}], "only reads"),
        ({"input": "a"}, "must be a file, or a list"),
    ],
)
def test_a_bad_case_is_refused_before_any_request(agent, models, cases, cause):
    with pytest.raises(InputError, match=cause):
        agent.build(RUNBOOK, cases)
    assert models.writing == []


def test_a_small_model_is_no_author(configure, models, desk):
    configure(chat={"small": True})
    with Memory(embeddings="none") as memory, pytest.raises(InputError, match="needs a capable model"):
        Agent(tools=desk.tools, memory=memory).build(RUNBOOK, CASES)


@pytest.fixture
def runs(agent, models):
    models.drafts = [reply(SOURCE), reply(SOURCE.replace("100", "120"))]
    agent.build(RUNBOOK, CASES)
    agent.run(RUNBOOK, input={"loan": "L111"}, dry_run=True)
    return {n: agent.run(RUNBOOK, input={"loan": f"L{n}"}).run_id for n in (90, 110, 120, 130)}


def test_a_correction_lists_the_runs_that_would_change_and_reaches_the_old_text(agent, models, desk, runs):
    built = agent.correct("deposits", "The limit is 120 now.", run_id=runs[110])
    assert [each.run_id for each in built.changed] == [runs[120], runs[110]]
    assert (built.changed[0].before.effects, built.changed[0].after.output) == ([], {"decision": "repay"})
    assert ("+LIMIT = 120" in built.diff, built.runbook.endswith("- The limit is 120 now.")) == (True, True)
    assert (built.passed, built.trust, desk.repaid) == (4, "trusted", ["L90"])
    later = [agent.run(text, input={"loan": "L115"}) for text in (RUNBOOK, built.runbook)]
    assert [(each.data, each.usage.model_calls) for each in later] == [({"decision": "repay"}, 0)] * 2


def test_a_model_that_takes_over_is_told_the_corrections(agent, models, runs):
    agent.correct("deposits", "The limit is 120 now.")
    agent.run(RUNBOOK, input={"loan": "unknown"})
    assert "The limit is 120 now." in models.acting[0].text


def test_a_dry_correction_stores_nothing(agent, library, runs):
    before = library.get("deposits")
    assert len(agent.correct("deposits", "The limit is 120 now.", dry_run=True).changed) == 2
    assert library.get("deposits") == before


def test_the_user_decides_on_the_cases_that_a_correction_contradicts(agent, models, library, runs):
    models.drafts = [reply(SOURCE.replace("100", "200"), contradicted=[3])]
    built = agent.correct("deposits", "The limit is 200 now.")
    assert ([each.input for each in built.failed], built.trust) == ([{"loan": "L150"}], "draft")
    settled = agent.correct("deposits", None, relabel=True)
    assert (settled.passed, settled.trust, settled.usage.model_calls) == (3, "trusted", 0)
    assert {"decision": "keep"} not in [test.labels.output for test in library.tests(built.id)]


def test_relabelling_in_advance_hides_no_fault(agent, models, runs):
    models.drafts = [reply(SOURCE.replace("> LIMIT", "< 60"), contradicted=[3])]
    built = agent.correct("deposits", "The limit is 200 now.", relabel=True)
    assert ([each.input for each in built.failed], built.trust) == ([{"loan": "L48"}], "draft")
