from sqlalchemy import update

from pengenuity.memory.internals import store_of
from pengenuity.procedures.store.figures import Entry
from pengenuity.procedures.store.library import Library
from pengenuity.runs.tables import runs
from tests.support.chat_server import call
from tests.support.lending import Brain, written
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
    Library(store).count(Entry.of_writing(100))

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
    server.script(brain := Brain())
    brain.moves = [call("floor_of", room="Maple"), "floor-5", call("do_like_earlier", number=1)]
    brain.drafts = [written(FLOOR, g1={"room": "Maple"}, g2={"room": "Oak"})]
    first, second = (served.agent.run(f"Which floor is {room} on?") for room in ("Maple", "Oak"))
    total = served.get("/api/savings").json()["total"]
    assert 0 < total["writing_tokens"] < second.usage.total_tokens
    assert total["tokens"] == first.usage.total_tokens + second.usage.total_tokens
    assert total["tokens_saved"] == served.get("/api/procedures/find_floor").json()["tokens_saved"]
