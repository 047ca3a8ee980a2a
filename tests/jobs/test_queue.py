"""The queue, on SQLite and on PostgreSQL."""

import os
import signal
import subprocess
import threading
from datetime import timedelta
from pathlib import Path

import pytest

from pengenuity import Agent, AgentTool, InputError, Memory
from pengenuity.agent.runner import run_options
from pengenuity.jobs.service import Service
from pengenuity.memory.internals import settings_of, store_of
from pengenuity.runs import events as ev
from pengenuity.runs.journal import Journal
from pengenuity.runs.run import ProcedureCall
from pengenuity.system import clock
from pengenuity.tools.sources import ToolSources
from tests.support import services
from tests.support.cli import COMMAND, wait_for

POST_TWO = '''
def post_two(order: str):
    """Post an order's two parcels."""
    return [post(parcel=order + "/1"), post(parcel=order + "/2")]
'''
TOOLS = """
import os, time
def post(parcel: str):
    with open("posted.log", "a") as log:
        print(parcel, file=log)
    while os.path.exists("hold"):
        time.sleep(0.01)
    return "posted"
"""


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def memory(request, monkeypatch, server):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    if request.param == "postgres":
        monkeypatch.setenv("AGENT_DATABASE_URL", services.new_database())
    Path("tools.py").write_text(TOOLS)
    with Memory() as memory:
        yield memory


@pytest.fixture
def office(memory):
    with ToolSources(files=["tools.py"], builtin=False).open(memory) as tools:
        yield Office(memory, tools)
    Path("hold").unlink(missing_ok=True)


class Office:
    def __init__(self, memory, tools):
        self.memory, self.tools, self.journal = memory, tools, Journal(store_of(memory))
        self.options = run_options(settings_of(memory), sources=ToolSources(files=["tools.py"], builtin=False))
        self.procedure = Agent(tools=tools, memory=memory).add_procedure(POST_TWO)
        self.idle = self.service()
        self.idle.queue.open(self.idle.lane)

    def service(self, **options):
        return Service(self.memory, self.tools, self.options, **options)

    def add(self, order, key=None, trigger=None, service=None):
        options = self.options.model_copy(update={"procedure": ProcedureCall(name="post_two", args={"order": order})})
        run = self.journal.draft(f"Post {order}", options, trigger=trigger)
        service = service or self.idle
        return service.queue.add(service.lane, self.journal, run, key=key)

    def await_empty_queue(self):
        wait_for(lambda: not self.idle.queue.count())

    def listed(self, **filters):
        return [run.run_id for run in self.journal.summaries(**filters)]


def posted():
    return Path("posted.log").read_text().split() if Path("posted.log").exists() else []


def test_a_key_gives_one_run_even_after_its_log_is_dropped(office, monkeypatch):
    first, again, other = (office.add("A", "k1", trigger) for trigger in ("orders", "orders", "returns"))
    assert (again.run_id, again.is_new, other.is_new) == (first.run_id, False, True)
    assert (office.idle.queue.count(), office.idle.queue.count(trigger="orders")) == (2, 1)
    with office.service(jobs=1) as service:
        office.await_empty_queue()
        assert service.problems() == {"store": None, "queue": None, "triggers": None}
    monkeypatch.setenv("AGENT_NOW", (clock.now() + timedelta(days=400)).isoformat())
    with Memory() as later:
        later.cleanup()
    assert (office.listed(), office.add("A", "k1", "orders")) == ([], again)
    assert posted() == ["A/1", "A/2"] * 2


def test_closing_finishes_the_call_in_hand_and_the_rest_goes_on_later(office):
    Path("hold").touch()
    with office.service(jobs=1) as service:
        begun, waiting, stopped = (office.add(order, service=service).run_id for order in "ABC")
        wait_for(posted)
        office.journal.stop(stopped)
        by_status = [office.listed(status=status) for status in ("running", "queued", "interrupted")]
        assert by_status == [[begun], [waiting], [stopped]]
        threading.Timer(0.3, Path("hold").unlink).start()
    assert (posted(), office.listed(status="queued")) == (["A/1"], [waiting, begun])
    with office.service(jobs=1):
        office.await_empty_queue()
    assert sorted(posted()) == ["A/1", "A/2", "B/1", "B/2"]
    assert (office.listed(status="completed"), office.listed(status="interrupted")) == ([waiting, begun], [stopped])


def test_a_killed_workers_run_is_taken_over_and_its_call_is_not_repeated(office, server, monkeypatch):
    monkeypatch.setattr("pengenuity.jobs.queue.postgres._STALLED_SECONDS", 3)
    server.script("The first parcel may not have gone.")
    Path("hold").touch()
    run_id = office.add("A").run_id
    with subprocess.Popen([COMMAND, "worker"], stderr=subprocess.DEVNULL) as worker:
        try:
            wait_for(posted)
        finally:
            os.kill(worker.pid, signal.SIGKILL)
    with office.service():
        office.await_empty_queue()
    assert (posted(), [step.outcome for step in office.journal.load(run_id).steps]) == (["A/1"], ["unknown"])


def test_a_run_is_left_to_a_process_that_has_its_tools(office, caplog):
    run_id = office.add("A").run_id
    with Service(office.memory, [], run_options(settings_of(office.memory))) as other:
        wait_for(lambda: "lacks: post" in caplog.text)
        assert office.journal.status(run_id) == "queued"
    with Service(office.memory, office.tools, other.options):
        office.await_empty_queue()
    assert posted() == ["A/1", "A/2"]


def test_a_run_that_kills_every_worker_is_given_up(office):
    run_id = office.add("A").run_id
    with office.journal.claim(run_id) as lease:
        lease.commit(*[ev.Started(run_id=run_id, goal="Post A")] * 5)
    with office.service():
        office.await_empty_queue()
    assert ("5 processes in a row" in office.journal.load(run_id).stop_reason, posted()) == (True, [])


def test_an_approved_run_is_queued_again_only_where_its_tools_are(memory, cli):
    Path("tools.py").write_text(
        TOOLS + "from pengenuity import AgentTool\npost = AgentTool('post', post, 'Post.', True)"
    )
    with ToolSources(files=["tools.py"], builtin=False).open(memory) as tools:
        office = Office(memory, tools)
        with office.service():
            run_id = office.add("A", trigger="orders").run_id
            office.await_empty_queue()
            assert office.listed(status="waiting", trigger="orders", since=clock.now() - timedelta(hours=1)) == [run_id]
            with pytest.raises(InputError, match="lacking here: post"):
                Agent(tools=[AgentTool("other", lambda: 0, "Other.")], memory=memory).resume(run_id)
            with pytest.raises(InputError, match="lacking here: post"):
                Service(memory, [], office.options).resume(memory, run_id)
            cli("resume", run_id, "--yes", "--queue")
            office.await_empty_queue()
    assert (office.journal.status(run_id), posted()) == ("completed", ["A/1", "A/2"])
