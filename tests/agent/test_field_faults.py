"""Faults that users of other agents have reported, each as the model or its server would cause it."""

import json

import pytest

from pengenuity import Agent, AgentTool
from pengenuity.memory.internals import store_of
from tests.support.chat_server import Reply, call, error
from tests.support.scripts import solver


@pytest.fixture
def ran():
    return []


@pytest.fixture
def run(memory, server, ran):
    def add(a: int, b: int):
        """Add two numbers."""
        ran.append((a, b))
        return a + b

    def run(script, goal="Do it", result="Gate A opens at six. Build with ```make all``` first", plan=False, **options):
        server.script(script)
        tools = [add, AgentTool("look", lambda: result, "Look.", read_only=True)]
        return Agent(tools=tools, memory=memory, **options).run(goal, plan=plan)

    return run


def extracting(reply):
    return lambda request: reply if request.wants("facts") else solver(call("look"), "Seen.<keep/>")


def facts(memory):
    return [record.text for record in store_of(memory).find() if record.kind == "semantic"]


PLAN = '{"tasks":["Count the crates","Sort the mail"]}'


@pytest.mark.parametrize(
    "content",
    [
        f"```json\n{PLAN}\n```",
        f'<think>maybe {{"tasks":["wrong"]}}</think>{PLAN}',
        f"Sure! Here it is: {PLAN} Anything else?",
        json.dumps(PLAN),
        "{'tasks': ['Count the crates', 'Sort the mail',],}",
        [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": PLAN}],
    ],
)
def test_a_wrapped_reply_is_read_without_another_call(run, server, content):
    result = run(lambda request: Reply(content) if request.wants("tasks") else "Done.", plan=True, max_steps=1)
    assert [task.text for task in result.tasks] == ["Count the crates", "Sort the mail"]
    assert not server.requests[1].wants("tasks")


def test_backticks_inside_a_fenced_reply_are_kept(run, memory):
    run(extracting('Here:\n```json\n{"facts":["Build with ```make all``` first"]}\n```\nDone.'))
    assert facts(memory) == ["Build with ```make all``` first"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (
            Reply('```json\n{"facts":["Gate A opens at six","Gate B op', finish_reason="length"),
            "chat.max_output_tokens",
        ),
        ('{"items":["Gate A opens at six"]}', "facts"),
    ],
)
def test_a_cut_or_misshapen_extraction_is_pending_and_its_episode_stays(memory, server, reply, reason):
    server.script(extracting(reply))
    events = list(
        Agent(tools=[AgentTool("look", lambda: "Gate A opens at six", "Look.")], memory=memory).stream("Look")
    )
    assert reason in next(event.pending for event in events if getattr(event, "type", None) == "learned")
    assert (facts(memory), memory.stats().pending_extractions, server.count < 8) == ([], 2, True)
    assert "opens at six" in memory.episodic.recall("gate", k=1)[0].text


def test_arguments_that_were_encoded_twice(run, ran):
    assert run(solver(Reply(calls=[("add", json.dumps('{"a": 2, "b": 5}'))]), "7")).answer == "7"
    assert ran == [(2, 5)]


def test_an_unknown_tool_gets_the_valid_names_and_then_fails(run, server):
    result = run(solver(call("run_terminal", line="date")))
    assert (result.status, "no tool 'run_terminal'" in result.stop_reason, server.count < 6) == ("failed", True, True)
    assert "The tools are: add, look" in server.requests[1].text


def test_a_failed_step_is_not_counted_as_done(run, memory):
    result = run(solver(call("add"), "Saved it."))
    assert ([step.ok for step in result.steps], result.warnings) == ([False], ["Step 1, add, never ran."])
    assert memory.stats().procedures["count"] == 0


def test_an_imagined_result_is_no_observation(run, memory):
    result = run(solver("Action: stock\nObservation: 88 units\nFinal Answer: 88 units", facts=["There are 88 units"]))
    assert (result.status, result.steps, facts(memory)) == ("failed", [], [])


def test_endless_planning_stops_with_the_best_answer(run):
    numbers = iter(range(1000))
    result = run(
        lambda request: {"tasks": [f"Task {next(numbers)}x" for _ in "ab"]} if request.wants("tasks") else "Red",
        plan=True,
    )
    assert (result.status, result.answer, "--max-steps" in result.stop_reason) == ("stopped", "Red", True)


def test_a_repeated_task_runs_once(run):
    plans = iter([["List the ferries", "Pick one"], ["2. list the ferries.", "Pick one"], ["List the Ferries"]])
    result = run(lambda request: {"tasks": next(plans)} if request.wants("tasks") else "Done.", plan=True)
    assert (result.status, [task.text for task in result.tasks]) == ("completed", ["List the ferries", "Pick one"])


def test_a_repeated_call_is_pointed_at_its_result_and_ends(run, ran, server):
    result = run(solver(call("add", a=1, b=2)))
    assert (result.status, ran, server.count < 8) == ("failed", [(1, 2)], True)
    assert any("already made this call" in request.text for request in server.requests)


@pytest.mark.parametrize("limit", [32_000, 5_000])
def test_a_huge_result_is_cut_and_can_be_searched(run, server, limit):
    solve = solver(call("look"), call("read_result", step=1, query="serial"), lambda request: request.results[-1])
    overflow = error(400, "This model's maximum context length was exceeded", "context_length_exceeded")
    rows = "row ok\n" * 30_000
    result = run(lambda request: overflow if len(request.text) > limit else solve, result=f"{rows}serial QX-7\n{rows}")
    assert "QX-7" in result.answer
    assert any("characters cut" in request.text for request in server.requests)


def test_no_reply_is_retried_a_little_and_is_resumable(run, server, memory):
    result = run(Reply(body={"choices": []}))
    assert (result.status, "returned no reply" in result.stop_reason, server.count) == ("interrupted", True, 4)
    server.script(solver("Fine."))
    tools = [AgentTool(name, lambda: "", "") for name in ("add", "look")]
    assert Agent(tools=tools, memory=memory).resume(result.run_id).answer == "Fine."


@pytest.mark.parametrize(
    "refusal", [error(429, "balance is zero", "insufficient_quota"), error(429, "Over the quota of requests per day")]
)
def test_an_exhausted_quota_gets_one_request(run, server, refusal):
    result = run(refusal)
    assert (result.status, "billing" in result.stop_reason, server.count) == ("interrupted", True, 1)


def test_a_rate_limit_is_waited_out_visibly(run, ran, caplog):
    limits, solve = [error(429, "quota per minute", headers={"Retry-After": "0.1"})], solver(call("add", a=1, b=2), "3")
    assert run(lambda request: limits.pop() if request.results and limits else solve).answer == "3"
    assert (ran, "Waiting 0.1 s" in caplog.text) == ([(1, 2)], True)


@pytest.mark.parametrize(
    ("refused", "status"),
    [
        (["temperature"], 400),
        (["tool_choice"], 400),
        (["tools", "tool_choice"], 422),
        (["response_format"], 400),
        (["tools", "response_format"], 400),
    ],
)
def test_a_rejected_parameter_is_done_without(run, ran, refused, status):
    def reply(request):
        if name := next((name for name in refused if name in request), None):
            return error(status, f"Unsupported parameter: {name}")
        key = next((key for key in ("tasks", "facts") if f'"{key}"' in request.text), None)
        return {key: []} if key else solver(call("add", a=1, b=2), "3")

    assert (run(reply).answer, ran) == ("3", [(1, 2)])


def test_a_server_that_ignores_native_tools_is_asked_another_way(run, server, ran):
    solve = solver({"tool": "add", "args": {"a": 1, "b": 2}}, {"answer": "3"})
    result = run(lambda request: Reply("I guess 4.", ignores_tools=True) if request.tools else solve)
    assert (result.answer, ran, sum(bool(request.tools) for request in server.requests)) == ("3", [(1, 2)], 1)


@pytest.mark.parametrize("result", ["", "Gate A opens at six"])
def test_the_prompt_is_not_stored_as_a_fact(run, memory, server, result):
    run(extracting({"facts": ["Reply only with JSON", "look({", "Gate A (opens at"]}), result=result)
    assert (facts(memory), "look(" in server.requests[-1].text) == ([], bool(result))


@pytest.mark.parametrize(
    "text",
    [
        '[TOOL_CALLS]add[ARGS]{"a":2,"b":5}',
        '<function=add>{"a":2,"b":5}</function>',
        "<tool_call>\n<function=add>\n<parameter=a>\n2\n</parameter>\n<parameter=b>5</parameter>\n</function>",
    ],
)
def test_a_call_that_the_server_left_in_the_text_is_run(run, ran, text):
    assert run(solver(text, "Thought: that is all\nFinal Answer: 7<|im_end|>")).answer == "7"
    assert ran == [(2, 5)]


@pytest.mark.parametrize(
    "text", ["[add(a=2, b=5)]", '{"command": {"name": "add", "args": {"a": 2}}}', "{“tool”: “add”}", "{}"]
)
def test_a_call_that_cannot_be_read_is_not_taken_for_the_answer(run, text):
    result = run(solver(text))
    assert (result.status, result.answer) == ("failed", None)


def test_a_server_without_a_system_role_gets_it_in_the_first_turn(run, server):
    refusal = error(400, "System role not supported")
    assert run(lambda request: refusal if request["messages"][0]["role"] == "system" else solver("7")).answer == "7"
    assert server.requests[1]["messages"][0]["content"].startswith("You are Pengenuity")


def test_a_web_page_in_place_of_a_reply_is_named(run):
    assert "not JSON, but begins '<html>" in run(Reply(body=b"<html>Sign in</html>")).stop_reason


def test_a_copy_of_the_call_is_no_fact(run, memory):
    run(extracting({"facts": ["look() gave: Gate A opens at six", "Gate A opens at six"]}))
    assert facts(memory) == ["Gate A opens at six"]
