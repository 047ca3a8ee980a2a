"""`run_code`: all that holds for the model's own calls holds inside its code."""

from textwrap import indent

import pytest
from pydantic import BaseModel

from pengenuity import Agent, AgentTool, Memory
from pengenuity.memory.beliefs import Beliefs
from pengenuity.memory.internals import store_of
from tests.support.chat_server import Reply, call
from tests.support.lending import Brain, written

PAY_SMALL = """
page, paid = 1, 0
while rows := list_bills(page=page):
    for row in rows:
        if get_bill(id=row["id"])["total"] <= {limit}:
            paid += pay(id=row["id"])["status"] == "paid"
    page += 1
paid
"""
THREE = "pay(id='B1')\nnotify(text='half way')\npay(id='B2')"


class Bills:
    def __init__(self, count=30):
        self.totals, self.changes = {f"B{n}": n for n in range(1, count + 1)}, []

    def list_bills(self, page: int) -> list:
        """Fifty to a page."""
        return [{"id": id} for id in list(self.totals)[50 * page - 50 : 50 * page]]

    def get_bill(self, id: str) -> dict:
        """A bill."""
        return {"total": self.totals[id], "payee": f"payee-{id}", "is_paid": id in self.changes}

    def pay(self, id: str, fee: float = 0) -> dict:
        """Pay a bill."""
        self.changes.append(id)
        return {"status": "paid", "receipt": len(self.changes)}

    def notify(self, text: str) -> str:
        """Tell the desk."""
        self.changes.append(text)
        return "told"

    def tools(self, asking=()):
        functions = [self.list_bills, self.get_bill, self.pay, self.notify]
        return [AgentTool(f.__name__, f, f.__doc__, f.__name__ in asking, "_bill" in f.__name__) for f in functions]


def code(source, **more):
    return call("run_code", source=source, **more)


@pytest.fixture
def bills():
    return Bills()


@pytest.fixture
def desk(memory, server, bills):
    """An agent whose model makes these moves, and then says that it is done."""

    def desk(*moves, asking=(), **options):
        moves = list(moves)
        server.script(
            lambda r: {key: [] for key in r.schema["required"]} if r.schema else moves.pop(0) if moves else "Done."
        )
        return Agent(tools=bills.tools(asking), memory=memory, **options)

    return desk


@pytest.fixture
def told(server):
    """The results that the model has been given."""
    return lambda: [m["content"] for m in acting(server)[-1]["messages"] if m["role"] == "tool"]


def acting(server):
    return [request for request in server.requests if not request.schema]


@pytest.mark.parametrize("bills", [Bills(120)])
def test_pages_of_changes_take_two_requests_under_default_budgets(desk, bills, told, server):
    result = desk(code(PAY_SMALL.format(limit=120), max_changes=120)).run("Pay all bills")
    assert (result.status, bills.changes, told()) == ("completed", list(bills.totals), ["120\nChanges made: 120."])
    assert len(acting(server)) == 2
    assert "payee-B" not in acting(server)[-1].text


def test_code_that_would_change_too_much_changes_nothing_even_if_it_reads_the_results(desk, bills, told):
    desk(code(PAY_SMALL.format(limit=20))).run("Pay the small bills")
    assert bills.changes == []
    assert "plans 20 changes (20 of pay)" in told()[0]


def test_the_limit_holds_where_no_rehearsal_can_see(desk, bills, told):
    desk(code("n = 1\nwhile pay(id=f'B{n}')['receipt'] == n:\n    n += 1", max_changes=3)).run("Pay on")
    assert bills.changes == ["B1", "B2", "B3"]
    assert "one more than max_changes" in told()[0]


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_loop_may_wait_for_its_own_change(desk, bills, dry_run):
    source = "while not get_bill(id='B1')['is_paid']:\n    pay(id='B1')"
    result = desk(code(source)).run("Pay it", dry_run=dry_run)
    assert (bills.changes, len(result.planned)) == (([], 1) if dry_run else (["B1"], 0))


def test_a_dry_run_notes_changes_whose_results_are_used(desk, bills, told):
    result = desk(code(PAY_SMALL.format(limit=7), max_changes=7)).run("Pay the small bills", dry_run=True)
    assert (bills.changes, len(result.planned)) == ([], 7)
    assert "Changes noted: 7" in told()[0]


def test_mended_code_skips_what_was_made_however_it_spells_the_call(desk, bills, told):
    broken = "pay(id='B1', fee=2)\npay(id='B2')\nget_bill(id='B1')['sum']"
    mended = "[pay(fee=2.0, id='B1')['receipt'], pay(id='B2', fee=0)['receipt'], pay(id='B3')['receipt']]"
    desk(code(broken), code(mended, max_changes=1)).run("Pay three")
    assert bills.changes == ["B1", "B2", "B3"]
    for part in (
        "line 3: KeyError",
        "Changes made: 2",
        "get_bill returns {total:int,payee,is_paid:bool}",
        "The sandbox:",
    ):
        assert part in told()[0]
    assert told()[1].startswith("[1, 2, 3]\nChanges made: 1.\nSkipped, since this run has made them already: 2.")


def test_mended_code_gets_the_models_earlier_reply_and_so_repeats_no_change(memory, server, bills):
    source = "notify(text=ask_model('Greet the desk'))\n"
    moves, greetings = [code(source + "1 / 0"), code(source), "Done."], ["Hello", "Good day"]
    server.script(
        lambda r: {k: [] for k in r.schema["required"]} if r.schema else (moves if r.tools else greetings).pop(0)
    )
    Agent(tools=bills.tools(), memory=memory).run("Greet them")
    assert bills.changes == ["Hello"]


def test_mended_code_reads_the_same_clock_after_a_pause(desk, bills, days):
    source = "from datetime import date\nnotify(text=str(date.today()))\npay(id='B1')\n"
    agent = desk(code(source + "1 / 0"), code(source), asking=["pay"])
    waiting = agent.run("Tell and pay")
    days(1)
    assert agent.resume(waiting.run_id, approve=lambda *_: True).status == "completed"
    assert bills.changes[1:] == ["B1"]


def test_mended_code_does_not_add_again_to_what_it_has_changed(desk, bills, told):
    source = "pay(id='B1', fee=1 + get_bill(id='B1')['is_paid'])\n"
    desk(code(source + "1 / 0"), code(source + "pay(id='B2')"), code("pay(id='B2')")).run("Pay two")
    assert bills.changes == ["B1", "B2"]
    assert 'the broken code has made pay(id="B1", fee=1' in told()[1]


def test_the_model_does_not_repeat_its_codes_change_by_naming_a_default(desk, bills):
    desk(code("pay(id='B1')"), call("pay", id="B1", fee=0)).run("Pay it")
    assert bills.changes == ["B1"]


def test_an_approval_pauses_inside_code_and_another_agent_goes_on_there(desk, bills):
    waiting = desk(code(THREE), asking=["notify"]).run("Pay two")
    assert (waiting.waiting_for.tool, bills.changes) == ("notify", ["B1"])
    assert desk(asking=["notify"]).resume(waiting.run_id, approve=lambda *_: True).status == "completed"
    assert bills.changes == ["B1", "half way", "B2"]


def test_no_except_gets_round_a_rejection_and_nobody_is_asked_twice(desk, bills, told):
    asked, source = [], "try:\n    notify(text='hello')\nexcept Exception:\n    pay(id='B9')"
    moves = [code(source), code("notify(text='hello')")]
    desk(*moves, asking=["notify"], approve=lambda tool, args: bool(asked.append(tool))).run("Tell")
    assert (bills.changes, asked) == ([], ["notify"])
    assert all("rejected" in text for text in told())


def test_a_change_in_code_is_the_models_choice(desk, bills):
    agent = desk(code(THREE))
    agent._options.model_may_act = False
    assert (agent.run("Pay two").waiting_for.tool, bills.changes) == ("pay", [])


@pytest.mark.parametrize("forbidden", ["notify", "run_code"])
def test_a_forbidden_tool_is_forbidden_in_code(desk, bills, memory, forbidden):
    Beliefs(store_of(memory)).set_identity({"forbidden_tools": [forbidden]})
    desk(code(THREE)).run("Pay two")
    assert bills.changes == []


def test_a_budget_stops_code_and_it_goes_on_from_there(desk, bills):
    agent = desk(code(THREE), max_calls=2)
    stopped = agent.run("Pay two")
    assert (stopped.status, bills.changes) == ("stopped", ["B1", "half way"])
    assert (agent.resume(stopped.run_id).status, bills.changes) == ("completed", ["B1", "half way", "B2"])


def test_code_can_ask_the_user(desk, bills, told):
    agent = desk(code("pay(id=ask_user('Which?', ['B1', 'B2']))['status']"))
    agent.resume(agent.run("Pay one").run_id, reply="B2")
    assert (bills.changes, told()) == (["B2"], ["paid\nChanges made: 1."])


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("print('x' * 300_000)\n'the end'", "characters cut"),
        ("pay(id='B1')\nrows", "rows is no tool, and is not defined"),
        ("pay(id='B1'", "line 1"),
        ("pay(bill='B1')", "no argument 'bill'"),
    ],
)
def test_what_goes_wrong_is_said_briefly(desk, bills, told, source, said):
    desk(code(source)).run("Try")
    assert (said in told()[0], len(told()[0]) < 8200, bills.changes) == (True, True, [])


@pytest.mark.parametrize(
    "moves", [[code(THREE)], [Reply(calls=[("notify", '{"text": "half way"}'), ("pay", '{"id": "B2"}')])]]
)
def test_a_rule_made_during_a_wait_is_weighed_before_the_next_change(desk, bills, memory, server, moves):
    agent = desk(*moves, asking=["notify"])
    waiting = agent.run("Pay and tell")
    agent.resume(waiting.run_id, approve=lambda *_: bool(memory.remember("Never pay B2.", explicit=True)))
    assert bills.changes[-1] == "half way"
    assert "Never pay B2." in acting(server)[-1]["messages"][0]["content"]


def test_the_shape_of_a_past_result_is_shown_but_not_to_or_from_an_inputs_run(desk, server):
    def shown(*moves, **options):
        desk(*moves).run("Look", **options)
        return str(acting(server)[-1]["tools"])

    shown(call("get_bill", id="B1"), input="from a stranger")
    assert "payee" not in shown(code("get_bill(id='B1')"))
    assert "A bill. Returns {total:int,payee,is_paid:bool}" in shown()
    assert "payee" not in shown(input="from a stranger")


def test_a_declared_result_is_shown_at_once(memory, server):
    class Bill(BaseModel):
        id: str
        lines: list[float]

    def bills() -> list[Bill]: ...

    server.script(lambda request: "Done.")
    Agent(tools=[AgentTool("bills", bills, "All.", read_only=True)], memory=memory, use_memory=False).run("Look")
    assert "All. Returns [{id,lines:[float]}]" in str(server.requests[0]["tools"])


def test_when_the_goal_recurs_the_author_starts_from_the_code_that_worked(desk, bills, server):
    worked = PAY_SMALL.format(limit=2)
    agent = desk(code("rows = 1 / 0"), code(worked))
    assert agent.run("Pay the bills up to 2").status == "completed"
    body = indent(PAY_SMALL.format(limit="limit").replace("\npaid\n", "\nreturn paid\n"), "    ")
    head = 'def pay_small(limit: int):\n    """Pay.\n\n    Examples:\n        Pay the bills up to [2](limit)\n    """'
    draft = written(head + body, g1={"limit": 2}, g2={"limit": 3})
    server.script(brain := Brain())
    brain.moves, brain.drafts = [call("do_like_earlier", number=1)], [draft]
    result = agent.run("Pay the bills up to 3")
    assert (result.replayed, result.data, bills.changes[2:]) == (True, 3, ["B1", "B2", "B3"])
    brief = brain.writing[0]["messages"][-1]["content"]
    assert (worked.strip() in brief, "1 / 0" in brief, brief.count("payee-B")) == (True, False, 2)


def test_show_gives_the_code_and_counts_its_calls(server, bills, cli, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    server.script(code(PAY_SMALL.format(limit=2)), "Done.")
    with Memory() as memory:
        Agent(tools=bills.tools(), memory=memory, use_memory=False).run("Pay the small bills")
    short, full = cli("show").stdout, cli("show", "--calls").stdout
    assert "Code     page, paid = 1, 0\n         while rows" in short
    assert ("2 of pay" in short, "payee-B" in short, "payee-B30" in full) == (True, False, True)


def test_code_passes_a_secret_on_and_cannot_spell_it_out(desk, bills, told, monkeypatch):
    monkeypatch.setenv("BANK_PASSWORD", "marzipan-quince-42")
    bills.totals["B1"] = "pin: marzipan-quince-42"
    desk(code("text = get_bill(id='B1')['total']\nnotify(text=text.replace('pin', 'key'))\ntext[:13]")).run("Send it")
    assert (bills.changes, "marzipan" in told()[0]) == (["key: marzipan-quince-42"], False)
