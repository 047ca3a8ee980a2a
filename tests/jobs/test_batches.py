"""Rows through a runbook or a procedure, each done once."""

import csv
import json
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from pengenuity import Agent, AgentTool, InputError, Memory
from pengenuity.formats.text import digest
from pengenuity.system import clock
from tests.support.chat_server import call
from tests.support.scripts import solver

RUNBOOK = "Refund the order if it is 100 or less."
DECIDE = '''
def decide(input):
    """Refund small orders."""
    assert "decision" not in input
    if int(input["total"]) > 100:
        return {"decision": "refuse", "total": 0, "status": "closed"}
    pay(order=input["order"])
    return {"decision": "refund", "total": int(input["total"]), "note": "=paid"}
'''
SETTLE = '''
def settle(order: str, times: int = 1):
    """Pay an order.

    Examples:
        Settle [A1](order)
    """
    return {"paid": len([pay(order=order) for _ in range(times)])}
'''
ROWS = "Refunds\n\norder;total;decision\nA48;48;refund\nA150;150;refuse\nA75;75;refuse\nA75;75;refuse\n"


@pytest.fixture
def paid():
    return []


@pytest.fixture
def open_agent(server, paid, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    opened = []

    def pay(order: str):
        paid.append(order)
        return "paid"

    def open_agent(directory=None, asks=False, **options):
        opened.append(Memory(directory))
        agent = Agent(tools=[AgentTool("pay", pay, "Pay.", asks)], memory=opened[-1], **options)
        agent.memory = opened[-1]
        return agent

    yield open_agent
    for memory in opened:
        memory.close()


@pytest.fixture
def agent(open_agent):
    agent = open_agent()
    agent.add_procedure(SETTLE)
    return agent


def table(name="out.csv"):
    with Path(name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def lines(name="out.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def test_rows_are_a_runbooks_inputs_and_their_labels_are_scored(agent, paid, server):
    agent.add_procedure(DECIDE, runbook=RUNBOOK)
    Path("rows.csv").write_text(ROWS)
    summary = agent.run_batch("rows.csv", "out.csv", runbook=RUNBOOK, expect=["decision"])
    score = summary.fields["decision"]
    assert (summary.passed, summary.failed, score.share) == (2, 2, 0.5)
    assert [(each.expected, each.got, each.rows) for each in score.confusions] == [("refuse", "refund", 2)]
    shown = ("decision", "expected_decision", "total", "input_total", "status", "data_status", "note", "passed")
    assert [[row[name] for name in shown] for row in table()[:2]] == [
        ["refund", "refund", "48", "48", "completed", "", "'=paid", "true"],
        ["refuse", "refuse", "0", "150", "completed", "closed", "", "true"],
    ]
    Path("rows.csv").write_text(ROWS.replace("75;refuse", "75;refund").replace(";decision", ";Decision;remark"))
    again = agent.run_batch("rows.csv", "out.csv", procedure="decide", expect=["decision"])
    assert (again.passed, again.done_before, sorted(paid), server.count) == (4, 4, ["A48", "A75", "A75"], 0)


def test_a_file_that_a_spreadsheet_has_saved_again_has_the_same_rows(agent, paid, server):
    agent.add_procedure(DECIDE, runbook=RUNBOOK)
    Path("rows.csv").write_text("Order,TOTAL,fee,day\nA48,48,7.50,2026-04-02\nA48,48,7.50,2026-04-02\n")
    agent.run_batch("rows.csv", "out.csv", runbook=RUNBOOK)
    first = {row["run_id"] for row in table()}
    for saved in ("7,5;A48 ;48;02.04.2026\n", "7.5;A48;48.0;4/2/26\n"):
        Path("rows.csv").write_text("fee;order;total;day\n1;A9;9;\n" + 2 * saved)
        agent.run_batch("rows.csv", "out.csv", runbook=RUNBOOK)
        assert (paid, {row["run_id"] for row in table()[1:]}, server.count) == (["A48", "A48", "A9"], first, 0)


def test_a_row_that_only_looks_like_another_is_done_too(agent, paid):
    agent.add_procedure(DECIDE, runbook=RUNBOOK)
    for days, count in ((["2026-04-02"], 1), (["2026-02-04"], 2), (["2026-04-02", "2026-02-04", "2/4/2026"], 3)):
        agent.run_batch([{"order": "A1", "total": 1, "day": day} for day in days], "out.csv", runbook=RUNBOOK)
        assert len(paid) == count


def test_a_row_that_failed_for_its_spelling_runs_once_that_is_mended(open_agent, paid, server):
    server.script("")
    agent = open_agent(retries=0)
    agent.add_procedure(DECIDE, runbook=RUNBOOK)
    for total, status in (("48,0", "failed"), ("48", "completed"), ("48.0", "completed")):
        assert agent.run_batch([{"order": "A48", "total": total}], "out.csv", runbook=RUNBOOK).status == status
    assert paid == ["A48"]


def test_a_folders_files_are_inputs(agent, paid):
    agent.add_procedure(DECIDE, runbook=RUNBOOK)
    Path("inbox/may").mkdir(parents=True)
    for name in ("a.json", "may/b.json", ".a.json.swp"):
        Path("inbox", name).write_text(json.dumps({"order": name, "total": 5}))
    agent.run_batch("inbox", "out.jsonl", runbook=RUNBOOK)
    assert [(line["id"], line["data"]["total"]) for line in lines()] == [("a.json", 5), ("may/b.json", 5)]
    with pytest.raises(InputError, match="would become one of the inputs"):
        agent.run_batch("inbox", "inbox/out.jsonl", runbook=RUNBOOK)


def test_columns_are_a_procedures_arguments(agent, paid):
    Path("rows.csv").write_text("Order,times,team,paid\nA1,2,north,2\nA2,,south,1\n")
    assert agent.run_batch("rows.csv", "out.jsonl", procedure="settle", expect=["paid"]).passed == 2
    assert ([line["team"] for line in lines()], sorted(paid)) == (["north", "south"], ["A1", "A1", "A2"])


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("order,times\nA1,1\nA2,lots\n", {}, "rows.csv, line 3: times must be a whole number"),
        ("order,times\nA1,1\n", {"expect": ["paid"]}, "no label column called 'paid'"),
        ("number,times\nA1,1\n", {}, "rows.csv, line 2: .*order"),
        ("order\n", {}, "holds no rows"),
        ("order\nA1\n", {"output": "rows.csv"}, "would overwrite"),
        ("order\nA1\n", {"runbook": RUNBOOK}, "not both"),
    ],
)
def test_bad_rows_are_named_and_nothing_is_stored(agent, paid, text, given, message):
    Path("rows.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        agent.run_batch("rows.csv", **{"output": "out.csv", "procedure": "settle"} | given)
    assert (agent.memory.stats().runs, list(Path().glob("*out*")), Path("rows.csv").read_text()) == (0, [], text)


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl"])
def test_a_cleanup_costs_neither_a_repeat_nor_a_result(agent, open_agent, paid, monkeypatch, output):
    rows = [{"order": "A1", "paid": "1"}, {"order": "A2", "paid": "5"}]
    agent.run_batch(rows, output, procedure="settle", expect=["paid"], jobs=1)
    read = table if output == "out.csv" else lines
    before = read(output)
    monkeypatch.setenv("AGENT_NOW", (clock.now() + timedelta(days=400)).isoformat())
    open_agent().memory.cleanup()
    assert agent.memory.stats().runs == 0
    rows.append({"order": "A3", "paid": "1"})
    summary = agent.run_batch(rows, output, procedure="settle", expect=["paid"], retry_failed=True)
    assert (paid, read(output)[:2], summary.passed, summary.failed) == (["A1", "A2", "A3"], before, 2, 1)


@pytest.mark.parametrize("lost", ["out.csv", ".out.csv.batch"])
def test_a_batch_is_recognised_in_a_moved_folder(agent, paid, lost):
    Path("may").mkdir()
    agent.run_batch(["Settle A1"], "may/out.csv")
    Path("may").rename("june")
    Path("june", lost).unlink()
    assert agent.run_batch([{"goal": "Settle A1", "expect": "1"}], "june/out.csv").passed == 1
    assert paid == ["A1"]
    agent.run_batch(["Settle A1"], "june/afresh.csv")
    assert paid == ["A1", "A1"]


def test_however_rows_come_and_go_each_is_done_once(agent, paid, monkeypatch):
    monkeypatch.setattr("pengenuity.jobs.batch.progress._FED_AT_ONCE", 3)
    chance, most = random.Random(7), Counter()
    for _ in range(8):
        orders = chance.choices("ABCDEF", k=chance.randint(1, 10))
        rows = [{"order": order, "paid": chance.randint(1, 2), "note": chance.random()} for order in orders]
        agent.run_batch(rows, "out.csv", procedure="settle", expect=["paid"], retry_failed=chance.random() < 0.5)
        most |= Counter(orders)
        assert (Counter(paid), [row["order"] for row in table()]) == (most, orders)
        assert len({row["run_id"] for row in table()}) == len(orders)


def test_results_that_cannot_be_matched_to_rows_are_refused(agent, open_agent, paid):
    agent.run_batch(["Settle A1"], "out.jsonl")
    with pytest.raises(InputError, match="cannot be told from those that are done"):
        agent.run_batch([{"order": "A1"}], "out.jsonl", procedure="settle")
    with pytest.raises(InputError, match="this store and namespace do not know"):
        open_agent("elsewhere").run_batch(["Settle A1"], "out.jsonl")
    agent.memory.export("all.jsonl")
    moved = open_agent("elsewhere")
    moved.memory.import_("all.jsonl")
    assert (moved.run_batch(["Settle A1"], "out.jsonl").passed, paid) == (1, ["A1"])


@pytest.mark.parametrize("ending", ["stopped", "failed"])
def test_a_retry_goes_on_from_the_journal(open_agent, paid, server, ending):
    paying, rows = call("pay", order="A1"), [{"goal": "Pay A1", "expect": "paid"}]
    server.script(lambda request: paying)
    summary = open_agent(use_memory=False, max_steps=1 if ending == "stopped" else 9).run_batch(rows, "out.jsonl")
    assert [(line["status"], line["answer"], line["passed"]) for line in lines()] == [(ending, None, False)]
    server.script(lambda request: "It is paid." if "paid" in json.dumps(request["messages"][2:]) else paying)
    again = open_agent(use_memory=False).run_batch(rows, "out.jsonl", retry_failed=True)
    assert (summary.passed, again.passed, paid) == (0, 1, ["A1"])


def test_expect_is_checked_when_a_run_is_finished_elsewhere(open_agent, server):
    server.script(solver(call("pay", order="A1"), "It bounced."))
    agent = open_agent(asks=True, use_memory=False, retries=0)
    assert agent.run_batch([{"goal": "Pay A1", "expect": "settled"}], "out.jsonl").status == "waiting"
    result = agent.resume(lines()[0]["run_id"], approve=lambda tool, args: True)
    assert (result.status, result.passed) == ("failed", False)


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.parametrize("has_log", [True, False])
def test_a_batch_of_an_older_format_repeats_no_row(open_agent, paid, format, has_log):
    store = shutil.copytree(Path(__file__).parents[1] / f"fixtures/format_{format}", "old")
    batch = digest("default", Path("out.jsonl").resolve())
    with closing(sqlite3.connect(f"{store}/memory.db")) as database, database:
        run, goal = database.execute("SELECT id, goal FROM runs WHERE status = 'completed'").fetchone()
        row = (batch, digest("r1", goal, "old", length=32) + "-1", "default", run if has_log else "dropped")
        database.execute("INSERT INTO batch_goals (batch, goal, namespace, run) VALUES (?, ?, ?, ?)", row)
    rows = [{"id": "r1", "goal": goal, "expect": "new" if has_log else "old"}]
    assert open_agent(store).run_batch(rows, "out.jsonl").done_before == 1
    assert [line["run_id"] for line in lines()] == [row[-1]]
