"""Prices, the budget of money, and the command `costs`."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from pengenuity import Agent, InputError, Memory
from pengenuity.jobs.costs import costs
from pengenuity.memory.internals import store_of
from pengenuity.models.money.ledger import Ledger
from pengenuity.models.request import Purpose
from pengenuity.models.usage import Usage, dollars
from pengenuity.runs.journal import Journal
from pengenuity.system import clock
from tests.models.test_turns import ASK, gateway
from tests.support import services
from tests.support.chat_server import Reply, call

PRICES = {"input": 2, "output": 8}
SORT = '''
def sort_mail(text: str):
    """Say what a mail is about."""
    return ask_model(text)
'''


def counted(text="OK", read=1000, written=100, cached=0):
    usage = {"prompt_tokens": read, "completion_tokens": written, "prompt_tokens_details": {"cached_tokens": cached}}
    return Reply(body={"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage})


def cost_of(model):
    usages = []
    model.turn(ASK, [], on_usage=usages.append)
    return usages[0].cost


@pytest.fixture
def priced(configure):
    configure(chat={"prices": PRICES, "reader": "cheap", "reader_prices": {"input": 1, "output": 1}})


@pytest.mark.parametrize(("prices", "cost"), [(None, None), (PRICES, 0.0028), (PRICES | {"cached_input": 0.5}, 0.0022)])
def test_the_settings_give_a_price(server, prices, cost):
    server.script(counted(cached=400))
    assert cost_of(gateway(prices=prices)) == pytest.approx(cost)


def test_a_known_model_has_its_list_price_with_cached_tokens(server):
    server.script(counted(cached=400))
    assert cost_of(gateway("gpt-4o-mini")) == pytest.approx((600 * 0.15 + 400 * 0.075 + 100 * 0.6) / 1e6)


def test_writing_to_claudes_cache_costs_more():
    pricing, usage = gateway("anthropic:claude-sonnet-4-5").pricing, Usage(input_tokens=1000)
    assert (pricing.cost(usage), pricing.cost(usage, cache_writes=1000)) == pytest.approx((0.003, 0.00375))


@pytest.mark.parametrize(("model", "cost"), [("local", 0), ("ollama:gpt-oss-120b", None)])
def test_a_model_on_ones_own_machine_has_no_list_price(model, cost):
    assert gateway(model).pricing.cost(Usage(input_tokens=1000)) == cost


@pytest.mark.parametrize("prices", [{"input": 2}, {"input": -1, "output": 8}, {"input": "nan", "output": 8}])
def test_a_bad_price_is_refused(prices):
    with pytest.raises(InputError, match=r"chat\.prices\."):
        gateway(prices=prices)


def test_a_sum_with_an_unknown_part_is_unknown():
    known, unknown, failed = Usage(input_tokens=9, cost=0.5), Usage(input_tokens=9), Usage(model_calls=1)
    assert [(Usage() + known + other).cost for other in (known, unknown, failed)] == [1, None, 0.5]


def test_small_amounts_are_not_shown_as_nothing():
    assert list(map(dollars, (0, 0.000123, 0.05, 1234.5))) == ["$0.00", "$0.00012", "$0.050", "$1,234.50"]


def test_a_run_stops_at_its_cost_and_can_go_on(priced, memory, server):
    def look(number: int) -> int:
        """Look."""
        return number

    server.script(call("look", number=1), "Done.")
    agent = Agent(tools=[look], memory=memory, use_memory=False, max_cost=0.000001)
    stopped = agent.run("Look")
    assert (stopped.status, server.count) == ("stopped", 1)
    assert "$0.0000010 ran out (--max-cost)" in stopped.stop_reason
    assert agent.resume(stopped.run_id).answer == "Done."


def test_a_budget_of_money_spends_nothing_at_an_unknown_price(cli, server):
    done = cli("run", "Hello", "--max-cost", "1", "--no-memory", code=3)
    assert ("The price of the model scripted is not known" in done.stderr, server.count) == (True, 0)


def test_costs_are_summed_by_procedure_and_model_in_runs_and_outside(priced, server, cli, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    memory = Memory()
    server.script(counted())
    agent = Agent(memory=memory, use_memory=False)
    agent.add_procedure(SORT)
    alone = agent.run("Hello")
    for text in ("Where is my parcel?", "Thank you"):
        agent.run_procedure("sort_mail", text=text)
    server.script(counted('{"facts": []}'))
    memory.learn([{"role": "user", "content": "I have moved to Tromso."}], model="scripted")

    summary = Journal(store_of(memory)).summary(alone.run_id)
    assert (summary.model, summary.usage.cost) == ("scripted", pytest.approx(0.0028))
    found = json.loads(cli("costs", "--since", "1d", "--json").stdout)
    by_procedure = {line["name"]: (line["runs"], round(line["cost"], 6)) for line in found["by_procedure"]}
    outside = server.count - 3
    assert outside > 0
    assert by_procedure == {
        "(model alone)": (1, 0.0028),
        "sort_mail": (2, 0.0022),
        "(outside runs)": (0, round(0.0028 * outside, 6)),
    }
    assert {line["name"]: line["model_calls"] for line in found["by_model"]} == {"scripted": 1 + outside, "cheap": 2}
    assert "$0.0022" in cli("costs").stdout
    assert cli("costs", "--since", "2999-01-01").stdout == "Nothing has run or been spent.\n"
    assert "--since" in cli("costs", "--since", "whenever", code=2).stderr


@pytest.mark.parametrize("database", ["SQLite", pytest.param("PostgreSQL", marks=pytest.mark.services)])
def test_days_are_the_users_and_unknown_prices_are_counted_apart(database, monkeypatch, request):
    if database == "PostgreSQL":
        monkeypatch.setenv("AGENT_DATABASE_URL", services.new_database())
    request.addfinalizer((memory := Memory(embeddings="none")).close)
    store = store_of(memory)
    ledger = Ledger(store.database, store.namespace)
    clock.configure(ZoneInfo("Asia/Kathmandu"), None)  # its day begins at 18:15 UTC
    for minute, cost in ((14, 0.5), (15, 0.25), (16, None)):
        with clock.simulated(lambda minute=minute: datetime(2030, 1, 1, 18, minute, tzinfo=UTC)):
            ledger.add("m", Usage(input_tokens=10, cost=cost), Purpose(run="r", trigger="nightly"))
    Ledger(store.database, "another").add("m", Usage(cost=9), Purpose())

    found = costs(store)
    days = [(day.name, day.cost, day.unpriced_calls) for day in found.by_day]
    assert days == [("2030-01-01", 0.5, 0), ("2030-01-02", 0.25, 1)]
    assert [(line.name, line.cost, line.input_tokens) for line in found.by_trigger] == [("nightly", 0.75, 30)]


def test_costs_move_with_an_export_and_are_not_doubled(priced, server, tmp_path):
    server.script(counted())
    with Memory(embeddings="none") as old, Memory(tmp_path / "new", embeddings="none") as new:
        Agent(memory=old, use_memory=False).run("Hello")
        old.export(tmp_path / "all.jsonl")
        for _ in range(2):
            new.import_(tmp_path / "all.jsonl")
        assert costs(store_of(new)).total.cost == pytest.approx(0.0028)
