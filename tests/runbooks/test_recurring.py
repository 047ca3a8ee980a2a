"""A runbook that comes again gets its program with no `build`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.chat_server import call
from tests.support.deposits import RUNBOOK, SOURCE, reply


@pytest.fixture
def first(agent, models):
    models.moves = [call("get_loan", loan_id="L48"), call("repay", loan_id="L48", amount=48), "I gave it back."]
    result = agent.run(RUNBOOK, input={"loan": "L48"})
    assert models.writing == []
    return result


def test_it_is_written_once_for_all_who_wait_and_reviewed_until_it_has_grants(agent, models, desk, first):
    models.drafts = [reply(SOURCE)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda n: agent.run(RUNBOOK, input={"loan": f"L{n}"}), (1, 2, 3)))
    assert ([each.replayed for each in results], len(models.writing), len(models.reviewing)) == ([True] * 3, 1, 3)
    assert agent.run(RUNBOOK, input={"loan": "L4"}).usage.model_calls == 0
    assert sorted(desk.repaid) == ["L1", "L2", "L3", "L4", "L48"]


def test_a_run_that_was_called_good_grants_its_calls(agent, models, first):
    agent.feedback(first.run_id, "good")
    models.drafts = [reply(SOURCE)]
    assert (agent.run(RUNBOOK, input={"loan": "L1"}).replayed, models.reviewing) == (True, [])


def test_nothing_is_written_from_a_bad_run_or_in_a_dry_one(agent, models, first):
    agent.run(RUNBOOK, input={"loan": "L1"}, dry_run=True)
    agent.feedback(first.run_id, "bad")
    agent.run(RUNBOOK, input={"loan": "L2"})
    assert models.writing == []


def test_one_that_cannot_be_written_is_tried_ever_more_rarely(agent, models, first, monkeypatch):
    monkeypatch.setattr("pengenuity.procedures.runbooks.recurring._FIRST_PAUSE", 2)
    paid = []
    for n in range(10):
        assert agent.run(RUNBOOK, input={"loan": f"L{n}"}).status == "completed"
        paid.append(len(models.writing))
    assert paid == [1, 1, 1, 2, 2, 2, 2, 2, 2, 2]


def test_a_confirmed_run_of_the_program_becomes_a_case(agent, models, library, first):
    models.drafts = [reply(SOURCE)]
    agent.feedback(agent.run(RUNBOOK, input={"loan": "L1"}).run_id, "good")
    assert agent.run(RUNBOOK, input={"loan": "L2"}).usage.model_calls == 0
    assert [test.labels.effects[0][1]["amount"] for test in library.tests(library.get("deposits").id)] == [48, 1]


def test_a_retired_program_is_not_written_again(agent, models, first):
    models.drafts = [reply(SOURCE)] * 2
    agent.feedback(agent.run(RUNBOOK, input={"loan": "L1"}).run_id, "bad")
    assert (agent.run(RUNBOOK, input={"loan": "L2"}).replayed, len(models.writing)) == (False, 1)


def test_a_runbooks_program_is_never_offered_for_a_goal(agent, models):
    agent.add_procedure(SOURCE, runbook=RUNBOOK)
    agent.run("Give back small deposits")
    assert "deposits" not in models.acting[0].tools
