"""Triggers and their notices, through a service in this process."""

import base64
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest
from standardwebhooks import Webhook
from starlette.testclient import TestClient

from pengenuity import Agent, AgentTool, InputError, Memory
from pengenuity.agent.runner import run_options
from pengenuity.jobs.doctor import examine
from pengenuity.jobs.service import Service
from pengenuity.jobs.triggers.webhook import Message
from pengenuity.memory.internals import settings_of, store_of
from pengenuity.procedures.runbooks.deploying import teach_folders
from pengenuity.runs.journal import Journal
from pengenuity.system import clock
from pengenuity.tools.sources import ToolSources
from pengenuity.web.app import create_app
from tests.support import services
from tests.support.chat_server import call, error
from tests.support.cli import COMMAND, wait_for
from tests.support.http import Server
from tests.support.scripts import solver

SECRET = "whsec_" + base64.b64encode(b"a secret of 24 bytes, ok").decode()
PAY = "def pay_claim(input):\n    return pay(amount=int(input['amount']), note=input.get('note', ''))\n"
TICK = "def tick(amount: int):\n    return pay(amount=amount)\n"
HOOK = {"webhook": "CLAIMS_SECRET", "runbook": "claims"}
INBOX = {"folder": "inbox", "runbook": "claims", "settle_seconds": 0.05}
HOURLY = {"every": "1h", "procedure": "tick", "args": {"amount": 1}}


class Office:
    def __init__(self, configure, receiver):
        self.paid, self.receiver, self._configure = [], receiver, configure
        self.tools = [AgentTool("pay", self._pay, "Pay a claim.", lambda amount: amount > 100)]
        Path("inbox").mkdir()
        Path("claims").mkdir()
        Path("claims/SKILL.md").write_text("Pay the claim.")
        Path("claims/procedure.py").write_text(PAY)
        self.teach()

    def _pay(self, amount: int, note: str = ""):
        self.paid.append(amount)
        return "paid"

    def teach(self):
        with Memory() as memory:
            runner = Service(memory, self.tools, run_options(settings_of(memory))).runner(memory)
            teach_folders(runner.library, runner.tools, Path("claims"))
            Agent(tools=self.tools, memory=memory).add_procedure(TICK)

    def set(self, trigger, **settings):
        notify = [self.receiver.url.replace("http", "json")]
        self._configure(**{"triggers": {"claims": trigger}, "notify": notify} | settings)

    @contextmanager
    def served(self, trigger=None, **settings):
        if trigger:
            self.set(trigger, **settings)
        with Memory() as memory, Service(memory, self.tools, run_options(settings_of(memory))) as self.service:
            self.journal = Journal(store_of(memory))
            headers = {"Authorization": "Bearer api-token"}
            self.web = TestClient(create_app(self.service, "api-token"), "http://127.0.0.1", headers=headers)
            yield self.service

    def post(self, key=None, **claim):
        headers = {"Authorization": f"Bearer {SECRET}"} | ({"Idempotency-Key": key} if key else {})
        return self.web.post("/hooks/claims", json=claim, headers=headers)

    def ended(self, reply):
        id = reply.json()["run_id"]
        wait_for(lambda: self.journal.status(id) not in ("queued", "running"))
        return self.journal.load(id)

    def statuses(self):
        return sorted(run.status for run in self.journal.summaries(trigger="claims"))

    def notices(self, count):
        wait_for(lambda: len(self.receiver.asked) >= count)
        settle()
        return [asked.json["message"] for asked in self.receiver.asked]


def settle():
    """Several turns of every routine, in which nothing more is to happen."""
    time.sleep(0.3)


@pytest.fixture
def office(request, monkeypatch, configure, server):
    monkeypatch.setattr("pengenuity.jobs.routine._PAUSE_SECONDS", 0.03)
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    monkeypatch.setenv("CLAIMS_SECRET", SECRET)
    if getattr(request, "param", None) == "postgres":
        monkeypatch.setenv("AGENT_DATABASE_URL", services.new_database())
    with Server(lambda asked: {}) as receiver:
        yield Office(configure, receiver)


on_both = pytest.mark.parametrize(
    "office", ["sqlite", pytest.param("postgres", marks=pytest.mark.services)], indirect=True
)


@on_both
def test_two_services_make_up_a_day_of_downtime_with_one_run(office, days):
    with office.served(HOURLY):
        settle()
    days(1)
    with office.served(), office.served():
        wait_for(lambda: office.statuses() == ["completed"])
        settle()
        [listed] = office.web.get("/api/triggers").json()
    assert (office.paid, listed["next_at"], listed["last_run"]["status"]) == ([1], "2030-01-02T01:00:00Z", "completed")


@pytest.mark.parametrize(
    ("eve", "firings"),
    [
        ("2027-03-27T12:00:00Z", ["2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]),  # 02:30 is skipped
        ("2027-10-30T12:00:00Z", ["2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]),  # 02:30 comes twice
    ],
)
def test_a_service_keeps_the_users_time_across_a_change_of_the_clocks(office, eve, firings):
    now, nightly = [datetime.fromisoformat(eve)], {"cron": "30 2 * * *", "procedure": "tick", "args": {"amount": 1}}
    with clock.simulated(lambda: now[0]), office.served(nightly, timezone="Europe/Berlin"):
        for count, moment in enumerate(firings, 1):
            wait_for(lambda moment=moment: office.web.get("/api/triggers").json()[0]["next_at"] == moment)
            now[0] = datetime.fromisoformat(moment)
            wait_for(lambda count=count: office.statuses() == ["completed"] * count)
    assert office.paid == [1, 1]


def test_a_firing_is_skipped_while_the_last_run_waits(office, days):
    with office.served(HOURLY | {"args": {"amount": 500}}):
        days(1)
        office.notices(1)
        days(1)
        wait_for(lambda: office.web.get("/api/triggers").json()[0]["next_at"] == "2030-01-03T01:00:00Z")
        assert (office.statuses(), office.web.post("/api/triggers/claims/fire").status_code) == (["waiting"], 409)


def test_a_paused_schedule_can_be_fired_and_makes_nothing_up(office, days):
    with office.served(HOURLY):
        assert office.web.post("/api/triggers/claims/pause").json()["next_at"] is None
        days(1)
        settle()
        assert (office.paid, office.web.get("/healthz").status_code) == ([], 200)
        office.web.post("/api/triggers/claims/fire")
        wait_for(lambda: office.statuses() == ["completed"])
        office.web.post("/api/triggers/claims/resume")
        settle()
    assert office.paid == [1]


@on_both
def test_each_file_runs_once_by_its_name_and_content_and_unreadable_ones_fail_alone(office):
    for name in [*"01234", "not-utf-8-\udcff"]:
        Path(f"inbox/broken-{name}.json").write_text("{")
    with Path("inbox/huge.txt").open("wb") as huge:
        huge.truncate(30_000_000)
    Path("inbox/done").mkdir()
    for name in ("one.json", "one.json.part", ".one.json", "done/old.json"):
        Path("inbox", name).write_text('{"amount": 1}')
    with office.served(INBOX), office.served():
        notices = office.notices(7)
        wait_for(lambda: office.paid)
    Path("inbox/one.json").touch()
    with office.served():
        settle()
        Path("inbox/one.json").write_text('{"amount": 2}')
        wait_for(lambda: office.statuses() == ["completed"] * 2 + ["failed"] * 7)
    assert (office.paid, len(notices)) == ([1, 2], 7)
    assert [any(cause in each for each in notices) for cause in ("broken-0.json is not JSON", "30,000,000")] == [
        True
    ] * 2


def test_a_file_is_not_read_while_it_grows(office):
    with office.served(INBOX | {"settle_seconds": 1.5}), Path("inbox/slow.json").open("w") as file:
        for piece in '{"amount": 42}':
            print(piece, end="", file=file, flush=True)
            time.sleep(0.15)
        wait_for(lambda: office.paid)
        assert (office.paid, len(office.statuses())) == ([42], 1)


def test_a_folder_that_goes_away_is_announced_and_watched_again_when_it_is_back(office, monkeypatch):
    monkeypatch.setattr("pengenuity.jobs.triggers.folder._LISTING_SECONDS", 0.1)
    with office.served(INBOX):
        shutil.rmtree("inbox")
        assert "inbox is no folder" in office.notices(1)[0]
        Path("inbox").mkdir()
        Path("inbox/one.json").write_text('{"amount": 1}')
        wait_for(lambda: office.paid)


def test_a_webhook_takes_its_secret_or_a_signature_and_nothing_else(office):
    body, now = '{"amount": 7}', datetime.now(UTC)
    signed = {"webhook-id": "m1", "webhook-timestamp": str(int(now.timestamp())), "Host": "shop.example"}
    signed["webhook-signature"] = Webhook(SECRET).sign("m1", now, body)
    bearer = {"Authorization": f"Bearer {SECRET}"}
    with office.served(HOOK):
        post = office.web.post
        first = post("/hooks/claims", content=body, headers=signed)
        replayed = post("/hooks/claims", content=body, headers=signed | {"Idempotency-Key": "new"})
        refused = [
            post("/hooks/claims", content=body),  # with the web app's token
            post("/hooks/claims", content='{"amount": 8}', headers=signed),
            office.web.get("/api/triggers", headers=bearer),
            post("/hooks/other", content=body, headers=bearer),
            post("/hooks/claims", content="x" * 1_000_001, headers=bearer),
            post("/hooks/claims", content="", headers=bearer),
            post("/hooks/claims", content="{", headers=bearer | {"Content-Type": "application/json"}),
        ]
        assert (first.status_code, first.json(), office.ended(first).status) == (202, replayed.json(), "completed")
        assert [reply.status_code for reply in refused] == [401, 401, 401, 404, 413, 422, 422]
        assert (office.paid, len(office.statuses())) == ([7], 1)


@pytest.mark.parametrize(
    ("media_type", "expected"),
    [
        ("text/plain; charset=utf-8", '{"a": 1}'),
        ("Application/JSON", {"a": 1}),
        ("application/cloudevents+json", {"a": 1}),
        ("application/x-www-form-urlencoded", {"a": 1}),  # what curl sends unless told
    ],
)
def test_a_body_is_read_by_its_media_type(media_type, expected):
    assert Message({"content-type": media_type}, b'{"a": 1}').input() == expected


def test_a_flood_is_refused_but_a_known_message_is_still_answered(office):
    office.set(HOOK | {"max_queued": 2})
    with Memory() as memory:
        idle = Service(memory, office.tools, run_options(settings_of(memory)))
        office.web = TestClient(create_app(idle, "api-token"), "http://127.0.0.1")
        assert [office.post(key, amount=1).status_code for key in "abca"] == [202, 202, 429, 202]


@on_both
def test_a_large_payment_waits_is_announced_as_text_and_goes_on_once_approved(office):
    address = office.receiver.url.replace("http", "json") + "?format=html"
    with office.served(HOOK, notify=[address], web_url="https://agent.example"):
        assert office.ended(office.post(amount=100)).status == "completed"
        run = office.ended(office.post(amount=640, note=f"<a href=x>\n{SECRET}"))
        [notice] = office.notices(1)
        assert (office.paid, SECRET in notice, "<a " in notice, "&lt;a" in notice) == ([100], False, False, True)
        assert f"https://agent.example/#/runs/{run.id}?namespace=default" in notice
        proxied = {"Host": "agent.example", "Origin": "https://agent.example"}
        approved = office.web.post(f"/api/runs/{run.id}/review", json={"decision": "approve"}, headers=proxied)
        assert (office.ended(approved).status, office.paid, len(office.notices(1))) == ("completed", [100, 640], 1)


@pytest.mark.parametrize(
    ("terms", "amount", "status"),
    [
        ({}, 5, "waiting"),
        ({"model_may_act": True}, 5, "completed"),
        ({"model_may_act": True}, 500, "waiting"),
        ({"allow": "pay"}, 500, "completed"),
    ],
)
def test_a_change_that_the_model_chooses_waits_unless_the_trigger_says_otherwise(office, server, terms, amount, status):
    server.script(solver(call("pay", amount=amount), "Paid."))
    with office.served({"webhook": "CLAIMS_SECRET", "goal": "See to this."} | terms):
        assert office.ended(office.post(text="Pay me.")).status == status
    assert office.paid == ([amount] if status == "completed" else [])


def test_a_notice_outlasts_its_process_and_a_dead_receiver_holds_up_nothing(office):
    office.receiver.answer = lambda asked: (500, {})
    with Server(lambda asked: {}) as other:
        addresses = [each.url.replace("http", "json") for each in (office.receiver, other)]
        with office.served(HOOK, notify=addresses):
            run = office.ended(office.post(amount=640))
            wait_for(lambda: office.receiver.asked and other.asked)
            assert office.ended(office.post(amount=1)).status == "completed"
        office.receiver.answer, office.receiver.asked = lambda asked: {}, []
        with office.served():
            assert ([run.id in each for each in office.notices(1)], len(other.asked)) == ([True], 1)


@on_both
def test_five_failures_in_a_row_pause_a_trigger_until_a_person_resumes_it(office, server):
    server.script(error(400))
    with office.served(HOOK):
        for claim in [{}] * 4 + [{"amount": 1}] + [{}] * 5:
            office.ended(office.post(**claim, filler=1))
        notices = office.notices(10)
        assert (len(notices), "paused itself" in notices[-1]) == (10, True)
        assert (office.post(amount=2).status_code, office.web.get("/healthz").json()["triggers"]) == (503, "failing")
        office.web.post("/api/triggers/claims/resume")
        assert (office.ended(office.post(amount=2)).status, office.web.get("/healthz").status_code) == (
            "completed",
            200,
        )


@pytest.mark.parametrize(
    ("file", "text"), [("SKILL.md", "Pay the claim in full."), ("procedure.py", PAY.replace("int(", "2 * int("))]
)
def test_a_folder_that_has_changed_holds_its_trigger_up_until_it_is_taught(office, server, file, text):
    with office.served(INBOX), office.served():
        Path("claims", file).write_text(text)
        office.notices(1)
        Path("inbox/one.json").write_text('{"amount": 1}')
        settle()
        [notice] = office.notices(1)
        assert ("teach claims" in notice, office.statuses(), office.web.get("/healthz").status_code) == (True, [], 503)
        office.teach()
        wait_for(lambda: office.paid)
    assert (office.paid, server.count) == ([1 if file == "SKILL.md" else 2], 0)


def test_a_folder_that_was_put_back_to_an_older_program_must_be_taught_too(office):
    Path("claims/procedure.py").write_text(PAY.replace("int(", "2 * int("))
    office.teach()
    Path("claims/procedure.py").write_text(PAY)
    with office.served(HOOK):
        assert (office.post(amount=1).status_code, "teach claims" in office.notices(1)[0]) == (503, True)


def test_a_daily_limit_stops_the_run_and_holds_the_trigger_up_until_the_next_day(office, server, days):
    server.script(solver(call("pay", amount=1), "Paid."))
    trigger = {"webhook": "CLAIMS_SECRET", "goal": "See to this.", "allow": ["pay"], "max_daily_cost": 0.01}
    with office.served(trigger, chat={"prices": {"input": 1000, "output": 1000}}):
        run = office.ended(office.post(text="Pay me."))
        assert (run.status, "daily limit" in run.stop_reason, server.count) == ("stopped", True, 1)
        assert office.post(text="And me.").status_code == 503
        days(1)
        assert office.post(text="And me.").status_code == 202


def test_a_worker_without_tools_fires_with_those_of_the_server(office, days):
    Path("tools.py").write_text("def pay(amount: int, note: str = ''):\n    open('paid', 'w').close()\n")
    office.set(HOURLY)
    with Memory() as memory, ExitStack() as stack:
        for sources in (ToolSources(files=["tools.py"]), ToolSources()):
            stack.close()
            options = run_options(settings_of(memory), sources=sources)
            stack.enter_context(Service(memory, stack.enter_context(sources.open(memory)), options, takes_batches=True))
        days(1)
        wait_for(Path("paid").exists)


def test_a_service_does_the_upkeep(office, days):
    with office.served(HOOK):
        settle()
        assert not Path("agent_data/daemon.json").exists()
        days(1)
        wait_for(Path("agent_data/daemon.json").exists)


@pytest.mark.parametrize(
    ("trigger", "cause"),
    [
        ({"cron": "61 2 * * *", "goal": "Tidy up"}, "Bad minute"),
        ({"every": 15, "goal": "Tidy up"}, "such as 30s"),
        ({"every": "1h", "cron": "0 2 * * *", "goal": "Tidy up"}, "has cron and every"),
        ({"every": "1h"}, "one of goal, runbook, procedure"),
        (HOURLY | {"procedure": "tik"}, "Did you mean 'tick'"),
        (HOURLY | {"args": {"amount": "many"}}, "amount"),
        (HOURLY | {"allow": ["pai"]}, "Did you mean 'pay'"),
        (INBOX | {"folder": "inbx"}, "inbx is no folder"),
        (INBOX | {"runbook": "clams"}, "clams"),
        ({"folder": "inbox", "procedure": "tick"}, "no parameter `input`"),
    ],
)
def test_a_bad_trigger_is_named_at_the_start(office, trigger, cause):
    with pytest.raises(InputError, match=f"claims.*{cause}"), office.served(trigger):
        pass


def test_the_doctor_names_bad_triggers_and_addresses_without_their_secrets(office, configure):
    triggers = {
        "good": HOOK,
        "pasted": HOOK | {"webhook": "s3cr3t-value"},
        "late": {"cron": "0 25 * * *", "goal": "Go"},
    }
    configure(triggers=triggers, notify="nosuch://t0ken-value")
    faults = {each.name: each.detail for each in examine(None, None, None) if not each.ok}
    assert (sorted(faults), "-value" in str(faults)) == (["notices", "trigger late", "trigger pasted"], False)


def test_the_command_lists_pauses_and_fires(office, cli):
    office.set(HOOK | {"webhook": "OTHER_SECRET"})
    assert "claims: `webhook` takes" in cli("triggers", code=2).stderr
    office.set(HOURLY)
    assert cli.json("triggers", "claims", "--pause")["paused"]
    assert "paused" in cli("triggers", "claims", "--fire").stdout
    with office.served():
        wait_for(lambda: office.statuses() == ["completed"])
    assert len(cli.json("runs", "--status", "completed", "--trigger", "claims")) == 1


SLOW_TOOL = """
import pathlib, time
def pay(amount: int, note: str = ""):
    pathlib.Path("begun").touch(exist_ok=False)
    time.sleep(1)
    return "paid slowly"
"""


def test_sigterm_lets_the_call_in_hand_finish_and_the_run_goes_on_after_the_restart(office):
    Path("tools.py").write_text(SLOW_TOOL)
    Path("inbox/one.json").write_text('{"amount": 1}')
    office.set(INBOX)
    with Memory() as memory, ToolSources(files=["tools.py"]).open(memory) as office.tools:
        with subprocess.Popen([COMMAND, "serve", "--port", "0", "--tools", "tools.py"]) as serving:
            try:
                wait_for(Path("begun").exists)
            finally:
                serving.terminate()
        with office.served():
            wait_for(lambda: office.statuses() == ["completed"])
            assert (serving.returncode, office.journal.summary("last").answer) == (0, "paid slowly")
