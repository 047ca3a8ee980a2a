"""A program as a run's policy: routing, judgments, trust and feedback."""

import pytest

from pengenuity import Agent, AgentTool, InputError, Memory
from tests.support.chat_server import Reply, call
from tests.support.lending import HOLDER, REMIND

CHASE = "Chase loan L-{} if it is late".format
NEW_WORDS = "Tell me the member behind loan L-{}".format


def program(body, head="act()"):
    return f"def {head}:\n" + "".join(f"    {line}\n" for line in body.splitlines())


def test_a_known_wording_takes_each_branch_with_no_model(agent, server, lending):
    agent.add_procedure(REMIND)
    assert [agent.run(CHASE(n)).answer for n in (3, 4)] == ["L-3 is not late.", "Reminded M-401."]
    assert (lending.effects, server.count) == ([("charge", "M-401"), ("send_note", "M-401")], 0)


def test_a_new_wording_costs_one_request_once_and_the_last_verdict_stands(agent, brain, shown):
    agent.add_procedure(HOLDER)
    brain.moves = [call("holder", loan_id="L-2")]
    chosen = agent.run(NEW_WORDS(2))
    assert (chosen.answer, chosen.usage.model_calls, agent.run(NEW_WORDS(4)).usage.model_calls) == ("M-201", 1, 0)
    agent.feedback(chosen.run_id, "bad"), agent.feedback(chosen.run_id, "bad")
    now = shown("holder")
    assert (now.trust, len(now.wordings), now.attempts, now.successes) == ("retired", 1, 2, 1)
    agent.feedback(chosen.run_id, "good")
    now = shown("holder")
    assert (now.trust, len(now.wordings), now.successes, len(now.tests)) == ("trusted", 2, 2, 1)


def test_with_more_to_do_the_model_goes_on_and_no_wording_is_learned(agent, brain, shown):
    agent.add_procedure(HOLDER)
    brain.moves = [call("holder", loan_id="L-2", more_to_do=True), lambda request: f"Hello! {request.results[0]}"]
    result = agent.run("Greet whoever holds loan L-2")
    assert ("M-201" in result.answer, result.replayed, len(shown("holder").wordings)) == (True, False, 1)


def test_a_procedure_with_side_effects_is_not_run_twice(agent, brain, lending):
    agent.add_procedure(REMIND)
    brain.moves = [
        call("remind", loan_id="L-2", more_to_do=True),
        call("remind"),
        call("remind", loan_id="L-2"),
        "Done",
    ]
    agent.run("Remind the member if loan L-2 is overdue, and say so")
    assert lending.effects == [("send_note", "M-201")]
    assert "remind needs loan_id" in brain.acting[-1].results[1]


def test_a_small_model_chooses_no_side_effect_and_leaves_reviews_to_a_person(configure, server, lending):
    configure(chat={"small": True})
    with Memory(embeddings="none") as memory:
        agent = Agent(tools=lending.tools, memory=memory)
        agent.add_procedure(REMIND), agent.add_procedure(HOLDER)
        recalled = next(e for e in agent.stream("Remind the member who holds loan L-2") if e.type == "recalled")
        assert [offer.name for offer in recalled.offers] == ["holder"]
        memory.remember("Never write to M-801.", explicit=True)
        waiting = agent.run(CHASE(2))
        assert (waiting.status, waiting.waiting_for.tool, waiting.usage.model_calls) == ("waiting", "send_note", 0)
        assert agent.resume(waiting.run_id, approve=lambda *_: True).answer == "Reminded M-201."


def test_a_rule_that_applies_keeps_it_a_draft_and_one_that_does_not_is_weighed_once(agent, brain, memory, shown):
    agent.add_procedure(REMIND)
    memory.remember("Sign letters with my first name.", explicit=True)
    assert shown().trust == "draft"
    assert [agent.run(CHASE(1)).usage.model_calls for _ in range(2)] == [1, 0]
    memory.remember("Never charge M-501.", explicit=True)
    brain.verdict = {"go": True, "rules_apply": True}
    runs = [agent.run(CHASE(4)) for _ in range(4)]
    agent.feedback(runs[0].run_id, "good")
    assert [each.usage.model_calls for each in (*runs, agent.run(CHASE(4)))] == [1] * 5
    assert "Never charge M-501." in brain.vetting[-1].text
    assert "Never charge" in shown().reason


def test_a_changed_tool_makes_it_a_draft(agent, memory, brain, lending, shown):
    def send_note(member: str, text: str, urgent: bool = True) -> str:
        """Write to a member."""
        return lending.send_note(member, text)

    agent.add_procedure(REMIND)
    changed = Agent(tools=[lending.tools[0], send_note, lending.charge], memory=memory)
    assert changed.run(CHASE(1)).usage.model_calls == 1
    assert "send_note has changed" in shown().reason
    assert [changed.run(CHASE(1)).usage.model_calls for _ in range(3)] == [1, 1, 0]


def test_one_review_covers_changes_that_have_reads_between_them(agent, memory, brain, lending):
    agent.add_procedure(
        program('for n in "128":\n    send_note(member=get_loan(loan_id="L-" + n)["member"], text="Hi")')
    )
    memory.remember("Be polite.", explicit=True)
    assert agent.run_procedure("act").replayed
    [request] = brain.vetting
    assert request.text.count("send_note(") == len(lending.effects) == 3


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_loop_that_works_until_nothing_is_left_ends_in_a_rehearsal(memory, brain, dry_run):
    left = [1, 2, 3]
    tools = [AgentTool("page", lambda: left[:2], "", read_only=True), AgentTool("drop", lambda n: left.remove(n), "")]
    agent = Agent(tools=tools, memory=memory)
    agent.add_procedure(
        program('"""Empty it.\n\nExamples:\n    Empty it\n"""\nwhile ns := page():\n    [drop(n=n) for n in ns]')
    )
    memory.remember("Be polite.", explicit=True)
    result = agent.run("Empty it", dry_run=dry_run)
    assert (result.replayed, left, len(result.planned)) == ((True, [1, 2, 3], 2) if dry_run else (True, [], 0))


def test_a_judgment_is_asked_once_and_the_clock_stands_still_across_a_resume(memory, server, brain, lending, days):
    agent = Agent(tools=[AgentTool("charge", lending.charge, "", user_permission_required=True)], memory=memory)
    body = 'who = ask_model("Who?", choices=["M-1", "M-2"])\ncharge(member=who, amount=1)\nreturn [who, date.today()]'
    agent.add_procedure(program(body))
    waiting = agent.run_procedure("act")
    days(5)
    agent.add_procedure(program("return 0"))
    brain.verdict = {"go": True}
    result = agent.resume(waiting.run_id, approve=lambda *_: True)
    assert (result.answer, server.count) == ('["M-2", "2030-01-01"]', 1)


@pytest.mark.parametrize("line", ['hand_over("unsure")', 'charge(member="M-1", amount=1)', "inner()"])
def test_no_except_catches_a_hand_over_or_a_rejection(memory, brain, lending, line):
    tools = [AgentTool("charge", lending.charge, "", user_permission_required=True), lending.send_note]
    agent = Agent(tools=tools, memory=memory, approve=lambda *_: False)
    agent.add_procedure(program('hand_over("deep")', "inner()"))
    agent.add_procedure(
        program(f'try:\n    {line}\nexcept BaseException:\n    pass\nfinally:\n    send_note(member="M", text="")')
    )
    assert (agent.run_procedure("act").replayed, lending.effects) == (False, [])


def test_a_tools_error_can_be_caught_and_nothing_is_none(memory, brain, lending):
    agent = Agent(tools=[*lending.tools, AgentTool("find-it", lambda: None, "", read_only=True)], memory=memory)
    body = (
        'try:\n    get_loan(loan_id="X")\nexcept Exception as error:\n    return ["KeyError" in str(error), find_it()]'
    )
    agent.add_procedure(program(body))
    assert agent.run_procedure("act").answer == "[true, null]"


def test_procedures_that_call_each_other_for_ever_hand_over(agent, brain):
    agent.add_procedure(program("return 0", "pong()"))
    agent.add_procedure(program("return pong()", "ping()")), agent.add_procedure(program("return ping()", "pong()"))
    assert not agent.run_procedure("ping").replayed
    assert "more than 8 deep" in brain.acting[0].text


def test_a_budget_stops_a_program_and_it_goes_on_from_there(memory, brain, lending):
    agent = Agent(tools=lending.tools, memory=memory, max_calls=2)
    agent.add_procedure(REMIND)
    stopped = agent.run(CHASE(4))
    assert (stopped.status, agent.resume(stopped.run_id).answer) == ("stopped", "Reminded M-401.")
    assert lending.effects == [("charge", "M-401"), ("send_note", "M-401")]


def test_a_failed_check_retires_it_and_the_model_tries_again(agent, brain, shown):
    agent.add_procedure(HOLDER)
    brain.moves = [Reply("Nobody")]
    assert agent.run("Who holds loan L-2?", check=lambda answer: answer == "Nobody").passed
    assert (shown("holder").trust, shown("holder").successes) == ("retired", 0)
    with pytest.raises(InputError, match="failed its check"):
        agent.run_procedure("holder", loan_id="L-2")


def test_a_forgotten_procedure_is_not_run_and_a_purged_one_leaves_nothing(agent, memory, library):
    id = agent.add_procedure(HOLDER)
    memory.forget(id)
    assert not agent.run("Who holds loan L-2?").replayed
    memory.restore(id)
    assert agent.run("Who holds loan L-2?").replayed
    memory.forget(id, purge=True)
    assert (library.holder_of("holder"), library.versions(id)) == (None, [])


def test_trusted_procedures_are_langchain_tools(agent):
    agent.add_procedure(HOLDER), agent.teach("Fine M-1", [("charge", {"member": "M-1", "amount": 5})], "Done")
    [tool] = agent.procedure_tools()
    assert (tool.name, tool.invoke({"loan_id": "L-2"}), tool.invoke({})) == ("holder", "M-201", "holder needs loan_id.")


async def test_a_procedure_tool_takes_a_parameter_called_config(agent):
    agent.add_procedure(program("return config", "act(config: str)"))
    [tool] = agent.procedure_tools()
    assert (tool.invoke({"config": "eco"}), await tool.ainvoke({"config": "eco"})) == ("eco", "eco")


def test_a_goal_that_a_procedure_did_is_not_recalled_as_something_that_the_user_told(agent, brain):
    agent.add_procedure(HOLDER)
    brain.moves = [call("holder", loan_id="L-2")]
    agent.run(NEW_WORDS(2))
    agent.run("Tell me a joke about the member behind a loan")
    assert NEW_WORDS(2) not in brain.acting[-1]["messages"][1]["content"]


def test_a_review_shows_the_rows_that_are_about_to_change(memory, brain):
    rows = [{"id": f"R-{n}", "state": "open", "note": f"the note of row {n} " * 5} for n in range(300)]
    tools = [AgentTool("rows", lambda: rows, "", read_only=True), AgentTool("close", lambda id, state: "ok", "")]
    agent = Agent(tools=tools, memory=memory)
    agent.add_procedure(program('close(id=rows()[250]["id"], state="open")'))
    memory.remember("Be polite.", explicit=True)
    agent.run_procedure("act")
    assert "the note of row 250" in brain.vetting[0].text
    assert "299 other rows" in brain.vetting[0].text


def test_a_procedure_that_was_just_added_is_offered_by_its_meaning_alone(server, brain, lending):
    with Memory() as memory:
        agent = Agent(tools=lending.tools, memory=memory)
        agent.add_procedure(HOLDER)
        agent.run("Which person borrowed item number nine?")
    assert "holder" in brain.acting[0].tools


def test_a_procedure_that_fits_far_less_than_another_is_not_offered(server, brain, lending):
    goal = "Which member has the item of loan L-9?"
    with Memory() as memory:
        agent = Agent(tools=lending.tools, memory=memory)
        agent.add_procedure(REMIND)
        agent.run(goal, dry_run=True)
        alone = brain.acting[0].tools
        agent.add_procedure(HOLDER)
        server.requests.clear()
        agent.run(goal, dry_run=True)
    assert "remind" in alone
    assert {"holder", "remind"}.intersection(server.requests[0].tools) == {"holder"}
