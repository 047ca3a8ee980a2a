"""The executor: calls made together, repeats, dry runs and approvals."""

import threading

import pytest

from pengenuity import Agent, AgentTool
from tests.support.chat_server import call
from tests.support.scripts import in_order, together

TEXT = call("send_text", phone="1", message="hi")


def test_reads_run_at_the_same_time_and_changes_in_their_order(memory, server):
    meeting, log = threading.Barrier(3, timeout=20), []

    def look(door: int):
        meeting.wait()
        return f"door {door} after {len(log)} changes"

    def lock(door: int):
        log.append(door)

    looks = [("look", {"door": door}) for door in (1, 2, 3)]
    server.script(in_order(together(*looks, ("lock", {"door": 2}), ("lock", {"door": 1}), *looks), "Locked."))
    result = Agent(tools=[AgentTool("look", look, "", read_only=True), lock], memory=memory).run("Lock up")
    assert ([step.ok for step in result.steps], log) == ([True] * 8, [2, 1])
    assert server.requests[1].results[2::5] == ["door 3 after 0 changes", "door 3 after 2 changes"]


def test_the_step_budget_holds_among_calls_made_together(memory, server, clinic):
    server.script(in_order(together(*(("get_ward", {"patient_id": f"P-{n}"}) for n in (1, 2, 3))), "Found."))
    agent = Agent(tools=clinic.tools, memory=memory, max_steps=2)
    assert (agent.run("Find them").status, len(clinic.calls)) == ("stopped", 2)
    assert (agent.resume("last").answer, len(clinic.calls)) == ("Found.", 3)


def test_a_failure_beside_a_success_is_still_a_warning(agent, server):
    server.script(in_order(together(("get_ward", {"patient_id": "P-9"}), ("get_ward", {"patient_id": "P-1"})), "Both."))
    assert agent.run("Find both").warnings == ["Step 1, get_ward, failed."]


@pytest.mark.parametrize(("states", "status"), [(["queued"] * 4 + ["ready"], "completed"), (["queued"] * 9, "failed")])
def test_polling_goes_on_until_it_gets_nowhere(memory, server, states, status):
    left = list(states)
    server.script(in_order(*[call("state")] * len(states), "Ready."))
    tool = AgentTool("state", lambda: left.pop(0), "", read_only=True)
    assert (Agent(tools=[tool], memory=memory).run("Watch it").status, len(states) - len(left) <= 6) == (status, True)


def test_a_change_is_made_again_only_if_the_model_insists_after_another(agent, server, clinic):
    other = call("send_text", phone="2", message="bye")
    server.script(in_order(TEXT, TEXT, other, TEXT, TEXT, "Sent."))
    agent.run("Greet, part, and greet again")
    assert [phone for phone, _ in clinic.sent] == ["1", "2", "1"]


def test_a_dry_run_reads_lists_its_changes_and_leaves_nothing(memory, server, clinic):
    tools = [*clinic.tools[:3], AgentTool("send_text", clinic.send_text, "", user_permission_required=True)]
    server.script(in_order(call("find_patient", name="Li Wei"), call("send_text"), TEXT, "Sent."))
    result = Agent(tools=tools, memory=memory).run("Greet Li Wei", dry_run=True)
    assert (result.status, clinic.calls, clinic.sent) == ("completed", ["find_patient"], [])
    assert [(planned.tool, planned.args) for planned in result.planned] == [
        ("send_text", {"phone": "1", "message": "hi"})
    ]
    assert (memory.episodic.recall("Li Wei"), server.count) == ([], 4)


def test_a_bad_edit_does_not_use_up_the_approval(memory, server, clinic):
    server.script(in_order(TEXT, "Sent."))
    agent = Agent(tools=[AgentTool("send_text", clinic.send_text, "", user_permission_required=True)], memory=memory)
    agent.run("Greet")
    result = agent.resume("last", approve=lambda *_: {"phone": "2"})
    assert (result.status, "message" in result.stop_reason, clinic.sent) == ("waiting", True, [])
    agent.resume("last", approve=lambda *_: {"phone": "2", "message": "yo"})
    assert (clinic.sent, '"phone":"2"' in server.requests[1].results[0]) == ([("2", "yo")], True)
