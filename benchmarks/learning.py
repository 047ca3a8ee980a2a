"""What learning is worth, with the real local model, beside the same agent without memory.

python -m benchmarks.learning DATA [taught reworded untaught unaided control] [--limit GOALS] [--log FILE]

With a log, finished cases are kept there, and the tables and the plot are made from all of them.
"""

import argparse
import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any

from pengenuity import Agent, Memory, open_tools
from pengenuity.jobs.batch.expectation import contains

from .common import print_table, read_jsonl, save_plot

WORDINGS = json.loads(Path(__file__).with_name("learning_wordings.json").read_text())
TAUGHT_FAMILIES = ("email", "stock", "supplier")
LAST = 18
Row = dict[str, Any]


class Shop:
    def __init__(self, data: Path) -> None:
        self.folder = data / "backoffice"

    def goals(self, rounds: int, day: int = 0) -> list[Row]:
        command = [sys.executable, "-B", str(self.folder / "goals.py"), str(rounds)]
        printed = subprocess.check_output(command, env=os.environ | {"BACKOFFICE_DAY": str(day)}, text=True)
        return [json.loads(line) for line in printed.splitlines()]

    @contextmanager
    def agent(self, folder: str, day: int = 0, **options: Any) -> Iterator[Agent]:
        os.environ["BACKOFFICE_DAY"] = str(day)
        with Memory(folder) as memory, open_tools(memory, files=self.folder / "tools.py", builtin=True) as tools:
            yield Agent("local", tools, memory, **options)

    def teach(self, folder: str, families: tuple[str, ...]) -> None:
        tools = runpy.run_path(str(self.folder / "tools.py"))
        with self.agent(folder) as agent:
            for row in self.goals(1):
                if row["family"] in families:
                    agent.teach(row["goal"], demonstration(tools, row), row["expect"])


def order_in(row: Row) -> str:
    return next(
        word for word in row["goal"].replace("?", " ").replace(":", " ").replace(".", " ").split() if word[1:].isdigit()
    )


def demonstration(tools: dict[str, Callable[..., Any]], row: Row) -> list[tuple[str, Row]]:
    order = tools["get_order"](order_in(row))
    product = ("get_product", {"product_id": order["product_id"]})
    details = tools["get_product"](order["product_id"])
    rest = {
        "email": [("get_customer", {"customer_id": order["customer_id"]})],
        "city": [("get_customer", {"customer_id": order["customer_id"]})],
        "delivery": [("track_parcel", {"tracking_code": order["tracking_code"]})],
        "stock": [("count_stock", {"product_id": order["product_id"]})],
        "supplier": [product, ("get_supplier", {"supplier_id": details["supplier_id"]})],
        "total": [product, ("multiply", {"a": order["quantity"], "b": details["price"]})],
    }
    return [("get_order", {"order_id": order_in(row)}), *rest[row["family"]]]


def attempt(agent: Agent, row: Row, *, checked: bool) -> Row:
    """One goal. The figures are those of its first attempt."""
    check = (lambda answer: contains(answer, row["expect"])) if checked else None
    *events, result = agent.stream(row["goal"], check=check)
    first = next((event for event in events if event.type == "answered"), None)
    usage = (first or events[-1]).usage
    replays = [event for event in events if event.type in ("replaying", "replay_abandoned")]
    began_as_replay = len(replays) == 1 and replays[0].final  # routed, or chosen by the model as the whole answer
    measured = {
        "goal": row["goal"],
        "family": row["family"],
        "right": bool(first and contains(first.answer, row["expect"])),
        "replayed": began_as_replay,
        "calls": usage.model_calls,
        "tokens": usage.total_tokens,
        "right_at_last": contains(result.answer or "", row["expect"]),
        "all_tokens": result.usage.total_tokens,
        "seconds": round(result.seconds, 1),
    }
    print(
        json.dumps(measured | {"steps": [step.tool for step in result.steps], "answer": result.answer}), file=sys.stderr
    )
    return measured


def reworded_goals(shop: Shop) -> list[Row]:
    rows = shop.goals(6, day=3)[6:]
    return [row | {"goal": WORDINGS[row["family"]][n // 6].format(order_in(row))} for n, row in enumerate(rows)]


def after_teaching(shop: Shop, families: tuple[str, ...], rows: list[Row], **options: Any) -> Iterator[Row]:
    """Each goal meets a memory that holds only the demonstrations."""
    with tempfile.TemporaryDirectory() as folder:
        shop.teach(f"{folder}/taught", families)
        for number, row in enumerate(rows):
            with shop.agent(shutil.copytree(f"{folder}/taught", f"{folder}/{number}"), day=3, **options) as agent:
                yield attempt(agent, row, checked=False)


def run_case(shop: Shop, case: str) -> Iterator[Row]:
    if case == "taught":
        rows = [row for number, row in enumerate(shop.goals(14, day=3)) if number >= 6 and number // 6 % 3 != 2]
        yield from after_teaching(shop, tuple(WORDINGS), rows)
    elif case == "reworded":
        yield from after_teaching(shop, tuple(WORDINGS), reworded_goals(shop))
    elif case == "untaught":
        rows = [
            row for row in (*shop.goals(3, day=3)[6:], *reworded_goals(shop)) if row["family"] not in TAUGHT_FAMILIES
        ]
        # Only wrong replays count here, so each goal is stopped after one step. By then any procedure has begun.
        yield from after_teaching(shop, TAUGHT_FAMILIES, rows, max_steps=1, max_calls=1)
    else:
        with tempfile.TemporaryDirectory() as folder, shop.agent(folder, use_memory=case == "unaided") as agent:
            for row in shop.goals(8)[0 if case == "unaided" else -LAST :]:
                yield attempt(agent, row, checked=True)


def report(results: dict[str, list[Row]]) -> None:
    shown = {case: rows[-LAST:] if case == "unaided" else rows for case, rows in results.items()}
    table = [
        [
            case,
            f"{sum(row['right'] for row in rows)}/{len(rows)}",
            sum(row["replayed"] for row in rows),
            sum(row["replayed"] and not row["right"] for row in rows),
            f"{mean(row['calls'] for row in rows):.1f}",
            round(mean(row["tokens"] for row in rows)),
            *(
                f"{sum(r['right'] for r in rows if r['family'] == f)}/{sum(r['family'] == f for r in rows)}"
                for f in WORDINGS
            ),
        ]
        for case, rows in shown.items()
    ]
    print_table(["Case", "Right", "Replays", "Wrong replays", "Calls a goal", "Tokens a goal", *WORDINGS], table)
    if {"unaided", "control"} <= results.keys():
        plot(results["unaided"], results["control"])


def plot(unaided: list[Row], control: list[Row]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3), layout="constrained")
    rounds = [unaided[start : start + 6] for start in range(0, len(unaided), 6)]
    for axes, (key, label) in zip(
        figure.subplots(1, 2), {"right": "Share right", "tokens": "Tokens a goal"}.items(), strict=True
    ):
        axes.plot(
            range(6, len(unaided) + 1, 6), [mean(row[key] for row in six) for six in rounds], "o-", label="with memory"
        )
        axes.axhline(mean(row[key] for row in control), color="grey", linestyle="--", label="without (last 18 goals)")
        axes.set(xlabel="Goals so far", title=f"{label}, first attempts", ylim=(0, None))
        axes.legend(frameon=False)
    save_plot(figure, "learning")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=["taught", "reworded", "untaught", "unaided", "control"])
    parser.add_argument("--limit", type=int, help="Run only the first goals of each case. The families take turns.")
    parser.add_argument("--log", type=Path)
    arguments = parser.parse_args()
    results = defaultdict(list)
    if arguments.log and arguments.log.exists():
        results.update({entry["case"]: entry["rows"] for entry in read_jsonl(arguments.log)})
    for case in arguments.cases:
        results[case] = list(islice(run_case(Shop(arguments.data), case), arguments.limit))
        if arguments.log:
            with arguments.log.open("a") as log:
                print(json.dumps({"case": case, "rows": results[case]}), file=log)
    report(results)


if __name__ == "__main__":
    main()
