from sqlalchemy import update

from pengenuity.memory.handle import store_of
from pengenuity.procedures.savings import note_writing
from pengenuity.runs.tables import runs
from tests.support.chat_server import call
from tests.support.scripts import solver
from tests.web.support import FLOOR


def test_savings_are_net_of_writing_and_count_only_what_was_solved(served, server):
    agent, store = served.agent, store_of(served.memory)
    assert served.get("/api/savings").json() == {"total": None, "periods": []}
    rejected = served.start("Book a room")
    served.follow(rejected)
    served.act(rejected, "review", decision="reject")
    assert served.settled(rejected)["status"] == "completed"

    server.script(solver(call("floor_of", room="Maple"), "floor-5"))
    first = agent.run("Which floor is Maple on?")
    agent.feedback(first.run_id, "good")
    replays = [agent.run(f"Which floor is {room} on?") for room in ("Oak", "Birch", "Yew")]
    agent.run("Which floor is Elm on?", dry_run=True)
    agent.feedback(replays[-1].run_id, "bad")
    with store.write() as transaction:
        note_writing(transaction, 100)

    listed = served.get("/api/runs").json()["items"]
    spent = sum(run["usage"]["input_tokens"] + run["usage"]["output_tokens"] for run in listed)
    before = listed[1]["tokens_before"]
    assert 0 < before <= first.usage.total_tokens
    expected = {"goals": 5, "solved": 3, "by_procedures": 2, "tokens": spent + 100, "tokens_saved": 2 * before - 100}
    savings = served.get("/api/savings").json()
    for name, value in expected.items():
        assert savings["total"][name] == sum(period[name] for period in savings["periods"]) == value, name

    with store.database.write() as connection:  # as an older release left them
        connection.execute(update(runs).values(procedure=None, tokens_before=None, verdict=None, was_rejected=None))
    assert served.get("/api/savings").json() == savings


def test_writing_in_a_run_is_counted_once(served, server):
    def model(request):
        if request.tools or request.schema:
            room = "Maple" if "Cedar" not in request.text else "Cedar"
            return solver(call("floor_of", room=room), "floor-5")
        return f"```python\n{FLOOR}```"

    server.script(model)
    results = [served.agent.run(f"Which floor is {room} on?") for room in ("Maple", "Cedar")]
    assert served.get("/api/procedures/find_floor").json()["author"] == "model"
    total = served.get("/api/savings").json()["total"]
    assert total["tokens"] == sum(result.usage.total_tokens for result in results)
    assert total["tokens_saved"] == -total["writing_tokens"] < 0
