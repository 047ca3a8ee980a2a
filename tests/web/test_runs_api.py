from pengenuity.agent.runner import run_options
from pengenuity.memory.internals import settings_of, store_of
from pengenuity.runs.journal import Journal
from tests.support.chat_server import call, error
from tests.support.scripts import solver
from tests.web.support import FLOOR, failed_run, until


def test_a_run_waits_is_edited_and_is_judged(served, done):
    id = served.start("Book a room")
    assert served.follow(id)[-1]["status"] == "waiting"
    assert served.act(id, "review", decision="edit", args={"place": "Cedar"}).status_code == 422
    assert served.run(id)["waiting_for"] == {"tool": "book", "args": {"room": "Maple"}}
    assert served.act(id, "review", decision="edit", args={"room": "Cedar"}).status_code == 202
    events = served.follow(id)
    assert (events[-1]["status"], done) == ("completed", ["Cedar"])
    assert not any("message" in event or event["type"] == "token" for event in events)
    assert served.act(id, "feedback", verdict="good").status_code == 200
    assert "completed" in served.act(id, "resume").json()["detail"]


def test_a_reply_to_one_question_does_not_answer_the_next(served, server):
    server.script(solver(call("ask_user", question="Which room?"), call("ask_user", question="Sure?"), "Fine."))
    id = served.start("Book a room")
    first = served.settled(id)["asked"]
    assert served.act(id, "reply", text="Maple", asked=first).status_code == 202
    served.follow(id)
    assert served.act(id, "reply", text="Yes, Cedar", asked=first).status_code == 409
    assert served.run(id)["question"] == "Sure?"


def test_runs_wait_their_turn_and_a_stop_does_not(served, server, hanging):
    ids = [served.start(f"Wait {number}") for number in range(6)]
    until(lambda: server.count == 4)
    assert [served.run(id)["status"] for id in ids] == ["running"] * 4 + ["queued"] * 2
    served.act(ids[4], "resume")  # it is not queued twice
    for id in (ids[5], ids[0]):
        served.act(id, "stop")
        assert served.settled(id)["status"] == "interrupted"
    until(lambda: server.count == 5)
    assert served.act(ids[0], "resume").json()["status"] == "queued"
    hanging.set()
    assert [served.settled(id)["status"] for id in ids] == ["completed"] * 5 + ["interrupted"]


def test_a_run_that_its_process_left_queued_can_be_resumed(served, server, monkeypatch):
    options = run_options(settings_of(served.memory), approve_all=True)
    with monkeypatch.context() as patch:
        patch.setattr("pengenuity.runs.ownership.owners.LEASE_SECONDS", 0)
        id = Journal(store_of(served.memory)).create("Book a room", options)
    assert served.get("/api/runs").json()["items"][0]["status"] == "interrupted"
    assert "queued it has ended" in served.run(id)["stop_reason"]
    served.act(id, "resume")
    assert served.settled(id)["waiting_for"]["tool"] == "book"  # a standing approval does not come along


def test_a_resumed_run_keeps_its_own_options(served, server, done):
    source = 'def ask_and_book(room: str):\n    """Book."""\n    book(room=room)\n    return ask_model("Say done")\n'
    served.post("/api/procedures", json={"source": source})
    server.script(error(500))
    id = served.post("/api/procedures/ask_and_book/runs", json={"args": {"room": "Oak"}, "dry_run": True}).json()[
        "run_id"
    ]
    assert "resume the run later" in served.settled(id)["stop_reason"]
    server.script("done")
    served.act(id, "resume")
    run = served.settled(id)
    assert (run["status"], run["dry_run"], run["procedure_call"]["args"]) == ("completed", True, {"room": "Oak"})
    assert (run["planned"], done) == ([{"tool": "book", "args": {"room": "Oak"}}], [])


def test_a_cancelled_run_is_over_for_good(served, done):
    id = served.start("Book a room")
    step = served.settled(id)["step"]
    run = served.act(id, "cancel").json()
    assert (run["status"], run["dismissal"], run["waiting_for"]) == ("failed", "cancelled", None)
    refused = [
        served.act(id, "review", decision="approve", step=step),
        served.act(id, "retry"),
        served.act(id, "cancel"),
    ]
    assert ([reply.status_code for reply in refused], done) == ([409] * 3, [])
    assert served.get("/api/attention").json()["count"] == 0


def test_a_failure_needs_attention_until_it_is_dismissed_or_old_and_a_wait_for_ever(served, days):
    dismissed, _ = failed_run(served, "First"), failed_run(served, "Second")
    served.follow(served.start("Book a room"))

    def goals():
        return [run["goal"] for run in served.get("/api/attention/runs").json()["items"]]

    assert goals() == ["Book a room", "Second", "First"]
    served.act(dismissed, "dismiss")
    assert goals() == ["Book a room", "Second"]
    days(15)
    assert (goals(), served.get("/api/attention").json()["count"]) == (["Book a room"], 1)


def test_the_last_verdict_stands(served):
    served.agent.add_procedure(FLOOR)
    id = served.agent.run("Which floor is Cedar on?").run_id
    standings = []
    for verdict in ("bad", "bad", "good"):
        served.act(id, "feedback", verdict=verdict)
        procedure = served.get("/api/procedures/find_floor").json()
        standings.append(
            (procedure["trust"], procedure["successes"], served.get("/api/savings").json()["total"]["solved"])
        )
    assert standings == [("retired", 0, 0), ("retired", 0, 0), ("trusted", 1, 1)]


def test_a_stale_decision_about_a_procedure_is_refused(served):
    assert served.post("/api/procedures", json={"source": FLOOR}).status_code == 201
    assert served.post("/api/procedures", json={"source": FLOOR + "# other\n"}).status_code == 409
    edit = {"source": FLOOR.replace("Which floor a", "The floor that a"), "version": 1}
    assert [served.put("/api/procedures/find_floor", json=edit).status_code for _ in range(2)] == [200, 409]
    assert served.post("/api/procedures/find_floor/approve", json={"version": 1}).status_code == 409
