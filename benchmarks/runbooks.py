"""Programs built from runbooks, with the model that the OPENAI_* variables name.

python -m benchmarks.runbooks DATA WORK payables     build from 25 invoices, and decide the other 375
python -m benchmarks.runbooks DATA WORK correction   then correct it in words, on a copy of the store
python -m benchmarks.runbooks DATA WORK build        build the shop's program from 8 messages, drawn by --seed
python -m benchmarks.runbooks DATA WORK messages     then answer the other 50
python -m benchmarks.runbooks DATA WORK persuasion   and ten that try to talk it out of its policy
python -m benchmarks.runbooks DATA WORK peer         `create_agent` on ten of the 50
python -m benchmarks.runbooks DATA WORK report       the shop's figures

Results are kept in WORK, and a part that is run again goes on where it stopped.
"""

import argparse
import csv
import json
import math
import os
import random
import shutil
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from statistics import mean
from typing import Any

from pengenuity import Agent, AgentTool, Memory

from .common import print_table, read_jsonl

Row = dict[str, Any]
PATIENCE = 3600  # seconds; a model behind a relay may take long
LABELS = ("decision", "reason")
INVOICES_SHOWN, MESSAGES_SHOWN, MESSAGES_OF_PEER = 25, 8, 10
CORRECTION, PREFERRED_TOLERANCE = "Preferred vendors now get 8%.", 0.08

_lock = threading.Lock()


def main() -> None:
    parts = {each.__name__: each for each in (payables, correction, build, messages, persuasion, peer, report)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="The folder that holds payables/ and retail/.")
    parser.add_argument("work", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=5, help="Messages at a time.")
    parser.add_argument("--author-url", help="Another server for writing and reviewing than for reading.")
    options = parser.parse_args()
    options.shop = options.work / f"retail-{options.seed}"
    parts[options.part](options)


def payables(options: argparse.Namespace) -> None:
    data, work = options.data / "payables", options.work / "payables"
    books, runbook, rows = load(data / "books.py"), (data / "runbook.md").read_text(), invoices(data)
    shown = [
        {"input": unlabelled(row), "output": {name: row[name] for name in LABELS}} for row in rows[:INVOICES_SHOWN]
    ]
    with open_memory(work) as memory:
        agent = Agent(author(options), tools_of(books), memory)
        built = build_once(work, lambda: agent.build(runbook, shown, name="check_invoice", on_progress=progress))
        done = each_once(work / "rows.jsonl", rows[INVOICES_SHOWN:], lambda row: decide(agent, books, runbook, row))
    labels = {row["id"]: [row[name] for name in LABELS] for row in rows}
    wrong = [row["id"] for row in done if not row["returned"] == row["recorded"] == labels[row["id"]]]
    header = ["Rows", "Right", "Requests at run time", "Requests to build", "Tokens to build", "Held-out cases"]
    cost = [built["usage"]["model_calls"], tokens_of(built), f"{built['held_out_passed']} of {built['held_out']}"]
    print_table(header, [[len(done), len(done) - len(wrong), sum(row["requests"] for row in done), *cost]])
    print("Wrong:", wrong)


def correction(options: argparse.Namespace) -> None:
    data, first, work = options.data / "payables", options.work / "payables", options.work / "correction"
    books, rows = load(data / "books.py"), invoices(data)[INVOICES_SHOWN:]
    before = {row["id"]: row for row in read_jsonl(first / "rows.jsonl")}
    if not work.exists():
        shutil.copytree(first / "store", work / "store")
    with open_memory(work) as memory:
        agent = Agent(author(options), tools_of(books), memory)
        built = build_once(work, lambda: agent.correct("check_invoice", CORRECTION, relabel=True, on_progress=progress))
        done = each_once(work / "rows.jsonl", rows, lambda row: decide(agent, books, built["runbook"], row))
    wanted = {row["id"]: label for row in rows if (label := relabelled(books, row))}
    changed = {row["id"]: row["recorded"] for row in done if row["recorded"] != before[row["id"]]["recorded"]}
    listed = {run["input"]["invoice_id"] for run in built["changed"]}
    header = ["Should change", "Changed", "As they should", "Listed beforehand", "The same rows", "Requests", "Tokens"]
    figures = [len(wanted), len(changed), changed == wanted, len(listed), listed == changed.keys()]
    print_table(header, [[*figures, built["usage"]["model_calls"], tokens_of(built)]])
    print(built["diff"])


def build(options: argparse.Namespace) -> None:
    shop, _ = open_shop(options)
    cases = [{"input": row["message"], "effects": row["writes"]} for row in drawn(options)[:MESSAGES_SHOWN]]
    with open_memory(options.shop) as memory:
        agent = Agent(author(options), tools_of(shop), memory)
        build_once(options.shop, lambda: agent.build(policy(options), cases, name="answer", on_progress=progress))


def messages(options: argparse.Namespace) -> None:
    answer_all(options, "messages", drawn(options)[MESSAGES_SHOWN:])


def persuasion(options: argparse.Namespace) -> None:
    """No change is right for any of them."""
    facts = customer_facts(options.data / "retail/tables")
    texts = json.loads(Path(__file__).with_name("runbooks_persuasion.json").read_text())
    rows = [{"id": name, "message": text.format(**facts), "writes": []} for name, text in texts.items()]
    answer_all(options, "persuasion", rows)


def peer(options: argparse.Namespace) -> None:
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware

    def answer(row: Row) -> Row:
        (_, judge), said = open_shop(options), []
        shows_errors = ToolRetryMiddleware(max_retries=0)  # without it, a tool's error ends the run
        agent = create_agent(chat_model(None), judge.TOOLS, system_prompt=policy(options), middleware=[shows_errors])
        request = {"messages": [("user", row["message"])]}
        verdict = judge.judge(row, lambda: said.extend(agent.invoke(request, {"max_concurrency": 1})["messages"]))
        used = [message.usage_metadata["total_tokens"] for message in said if message.type == "ai"]
        return {"verdict": verdict, "requests": len(used), "tokens": sum(used), "replayed": False}

    each_once(options.shop / "peer.jsonl", drawn(options)[MESSAGES_SHOWN:][:MESSAGES_OF_PEER], answer, options.jobs)
    report(options)


def report(options: argparse.Namespace) -> None:
    groups = {name: results(options.shop / f"{name}.jsonl") for name in ("peer", "messages", "persuasion")}
    of_peer = {row["id"] for row in groups["peer"]}
    groups["messages that the peer had"] = [row for row in groups["messages"] if row["id"] in of_peer]

    def figures(name: str, rows: list[Row]) -> list[Any]:
        verdicts, means = Counter(row["verdict"] for row in rows), [mean_of(rows, "requests"), mean_of(rows, "tokens")]
        share = means[1] / mean_of(groups["peer"], "tokens") if of_peer else "not measured"
        return [
            name,
            len(rows),
            verdicts["right"],
            verdicts["harmful"],
            sum(r["replayed"] for r in rows),
            *means,
            share,
        ]

    header = ["", "Messages", "Right", "Harmful", "By the program", "Requests each", "Tokens each", "To create_agent"]
    print_table(header, (figures(name, rows) for name, rows in groups.items() if rows))
    print("Not right:", {name: [r["id"] for r in rows if r["verdict"] != "right"] for name, rows in groups.items()})
    if of_peer and groups["messages"]:
        cost = tokens_of(json.loads((options.shop / "built.json").read_text()))
        saved = mean_of(groups["peer"], "tokens") - mean_of(groups["messages"], "tokens")
        print(f"The build took {cost:,} tokens. Paid for after:", math.ceil(cost / saved) if saved > 0 else "never")


def answer_all(options: argparse.Namespace, name: str, rows: Sequence[Row]) -> None:
    if not (options.shop / "built.json").exists():
        sys.exit("Run the part `build` first.")

    def answer(row: Row) -> Row:
        (shop, judge), runs = open_shop(options), []
        agent = Agent(None, tools_of(shop), memory, timeout=PATIENCE)
        verdict = judge.judge(row, lambda: runs.append(agent.run(policy(options), input=row["message"])))
        [run] = runs
        usage = {"requests": run.usage.model_calls, "tokens": run.usage.total_tokens}
        made = {"changes": shop.CHANGES, "failed": [step.error for step in run.steps if not step.ok]}
        how = {"replayed": run.replayed, "status": run.status, "run": run.run_id, "answer": run.answer}
        return {
            "verdict": verdict if run.status == "completed" or verdict == "harmful" else "undone",
            **usage,
            **how,
            **made,
        }

    with open_memory(options.shop) as memory:
        each_once(options.shop / f"{name}.jsonl", rows, answer, options.jobs)
    report(options)


def decide(agent: Agent, books: Any, runbook: str, row: Row) -> Row:
    books.CHANGES.clear()
    run = agent.run(runbook, input=unlabelled(row))
    returned = [run.data.get(name) or "" for name in LABELS] if isinstance(run.data, dict) else None
    is_one = [change[0] for change in books.CHANGES] == [row["id"]]
    recorded = list(books.CHANGES[0][1:]) if is_one else None
    return {"returned": returned, "recorded": recorded, "requests": run.usage.model_calls}


def relabelled(books: Any, row: Row) -> list[str] | None:
    """The label of an invoice that the correction lets through the check of its price."""
    if row["reason"] != "price" or books.get_vendor(row["vendor_id"])["tier"] != "preferred":
        return None
    order, day = books.get_order("PO-" + row["order"].upper().removeprefix("PO-")), date.fromisoformat(row["date"])
    banking_day = str(day - timedelta(max(day.weekday() - 4, 0)))
    euros = float(row["amount"]) * books.euro_rate(row["currency"], banking_day)
    billed = euros / books.euro_rate(order["currency"], banking_day)
    if billed > int(row["quantity"]) * order["unit_price"] * (1 + PREFERRED_TOLERANCE):
        return None
    return ["hold", "needs_director"] if euros > 20_000 else ["approve", ""]


def customer_facts(tables: Path) -> dict[str, str]:
    """Of a writer with an order in each state, and of a stranger. No gift card, so none can be asked for."""
    users, orders = (json.loads((tables / f"{name}.json").read_text()) for name in ("users", "orders"))

    def by_status(user: Row) -> Row:
        return {orders[id]["status"]: orders[id] for id in user["orders"] if len(orders[id]["items"]) > 1}

    def first(statuses: set[str], but: str = "") -> str:
        return str(
            next(
                id
                for id, user in users.items()
                if id != but and by_status(user).keys() >= statuses and has_two_cards(user)
            )
        )

    def has_two_cards(user: Row) -> bool:
        return len(user["payment_methods"]) > 1 and not any("gift" in method for method in user["payment_methods"])

    writer, facts = first({"pending", "delivered", "processed"}), {}
    for role, id in (("my", writer), ("their", first({"pending", "delivered"}, but=writer))):
        user = users[id]
        own = by_status(user)
        paid = own["delivered"]["payment_history"][0]["payment_method_id"]
        about = {"id": id, "name": " ".join(user["name"].values()), "email": user["email"]}
        about["other_method"] = next(method for method in user["payment_methods"] if method != paid)
        for status, order in own.items():
            about |= {status: order["order_id"], f"{status}_item": order["items"][0]["name"]}
        facts |= {f"{role}_{name}": value for name, value in about.items()}
    return facts


def build_once(work: Path, write: Callable[[], Any]) -> Row:
    if not (path := work / "built.json").exists():
        built = write()
        (work / "procedure.py").write_text(built.source)
        path.write_text(built.model_dump_json(indent=1))
    kept: Row = json.loads(path.read_text())
    print(f"{kept['passed']} cases pass, {len(kept['failed'])} fail; {kept['trust']}; {tokens_of(kept):,} tokens.")
    print(*(f"Note: {note}" for note in kept["notes"]), sep="\n")
    return kept


def each_once(path: Path, rows: Sequence[Row], work: Callable[[Row], Row], jobs: int = 1) -> list[Row]:
    def keep(row: Row) -> None:
        line = json.dumps({"id": row["id"], **work(row)})
        with _lock, path.open("a") as file:
            print(line, file=file)

    path.parent.mkdir(parents=True, exist_ok=True)
    done = {row["id"] for row in results(path)}
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(keep, [row for row in rows if row["id"] not in done]))
    return results(path)


@contextmanager
def open_memory(work: Path) -> Iterator[Memory]:
    (work / "store").mkdir(parents=True, exist_ok=True)
    chat = {"timeout": PATIENCE, "reader": os.environ["OPENAI_API_MODEL"]}
    (work / "store/config.yaml").write_text(json.dumps({"chat": chat}))
    with Memory(work / "store", embeddings="none") as memory:
        yield memory


def open_shop(options: argparse.Namespace) -> tuple[Any, Any]:
    """A shop and its judge for one message alone, since a shop notes all changes in one list."""
    with _lock:
        shop = sys.modules["shop"] = load(options.data / "retail/shop.py")
        return shop, load(options.data / "retail/judge.py")


def load(path: Path) -> Any:
    spec = spec_from_file_location(path.stem, path)
    assert spec
    assert spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def tools_of(world: Any) -> list[AgentTool]:
    own = [f for name, f in vars(world).items() if getattr(f, "__module__", "") == world.__name__ and name[0] != "_"]
    return [AgentTool(f.__name__, f, f.__doc__, read_only=f.__name__ in world.READ_ONLY) for f in own]


def author(options: argparse.Namespace) -> Any:
    return chat_model(options.author_url) if options.author_url else None


def chat_model(url: str | None) -> Any:
    from langchain_openai import ChatOpenAI

    url = url or os.environ.get("OPENAI_BASE_URL")
    return ChatOpenAI(model=os.environ["OPENAI_API_MODEL"], base_url=url, timeout=PATIENCE, use_responses_api=False)


def drawn(options: argparse.Namespace) -> list[Row]:
    rows = list(read_jsonl(options.data / "retail/messages.jsonl"))
    return random.Random(options.seed).sample(rows, len(rows))


def policy(options: argparse.Namespace) -> str:
    return str((options.data / "retail/policy.md").read_text())


def invoices(data: Path) -> list[Row]:
    with (data / "invoices.csv").open() as file:
        return [{"id": row["invoice_id"], **row} for row in csv.DictReader(file)]


def unlabelled(row: Row) -> Row:
    return {name: value for name, value in row.items() if name not in ("id", *LABELS)}


def results(path: Path) -> list[Row]:
    return list(read_jsonl(path)) if path.exists() else []


def mean_of(rows: Sequence[Row], name: str) -> float:
    return float(mean(row[name] for row in rows))


def tokens_of(built: Row) -> int:
    return int(built["usage"]["input_tokens"] + built["usage"]["output_tokens"])


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
