"""The task list: kept by the model with a tool, or with `plan` by the full cycle."""

from tests.support.chat_server import call
from tests.support.scripts import in_order, solver


def listed(result):
    return [(task.id, task.text, task.status, task.result) for task in result.tasks]


def test_a_goal_with_no_list_is_its_own_task(agent, server):
    server.script(solver("Four."))
    assert listed(agent.run("Two and two?")) == [(1, "Two and two?", "done", "Four.")]


def test_the_model_makes_reorders_and_closes_tasks_and_none_vanishes(agent, memory, server):
    memory.remember("The paint for the wall is in the cellar.")
    server.script(
        in_order(
            call("todo_list", todo=["1. Tape edges", "2. Sand door", "3. Oil hinges", "4. Fetch the wall paint"]),
            call("todo_list", done=["taped"], todo=["Fetch the wall paint", "Oil hinges", "Air the room"]),
            call("todo_list", done=["fetched"], failed="there is no oil"),
            "Decorated.",
        )
    )
    assert listed(agent.run("Decorate")) == [
        (1, "Tape edges", "done", "taped"),
        (2, "Sand door", "dropped", None),
        (4, "Fetch the wall paint", "done", "fetched"),
        (3, "Oil hinges", "failed", "there is no oil"),
        (5, "Air the room", "done", "Decorated."),
    ]
    assert [request.text.count("in the cellar") for request in server.requests[:4]] == [0, 0, 1, 1]


def test_a_model_that_gives_up_fails_the_run(agent, server):
    server.script(in_order(call("todo_list", failed="I have no tool for trains.")))
    result = agent.run("Book a train")
    assert (result.status, result.stop_reason, result.tasks[0].status) == (
        "failed",
        "I have no tool for trains.",
        "failed",
    )


def test_plan_reviews_the_list_after_each_task(agent, server):
    plans = iter(
        [["Buy paint", "Tape edges", "Paint wall"], ["Paint wall", "Wash brush"], ["Buy paint", "Wash brush"], []]
    )
    work = in_order("Bought.", "Painted.", "Washed.", "All done.")
    server.script(lambda request: {"tasks": next(plans)} if request.wants("tasks") else work)
    result = agent.run("Decorate", plan=True)
    assert (result.answer, server.requests[0].wants("tasks")) == ("All done.", True)
    assert listed(result) == [
        (1, "Buy paint", "done", "Bought."),
        (2, "Tape edges", "dropped", None),
        (3, "Paint wall", "done", "Painted."),
        (4, "Wash brush", "done", "Washed."),
    ]
