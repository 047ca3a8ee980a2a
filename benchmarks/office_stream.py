"""The office's goals as one stream from an empty store, beside LangChain's `create_agent`.

Only the first goal of each kind gets feedback. The model is the one that the OPENAI_* variables name. Results are
added to files in the work folder as they come, so a command that was stopped goes on where it was.
"""

import argparse
import json
import os
import random
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import mean
from typing import Any

from pengenuity import Agent, AgentTool, Memory

from .common import print_table, read_jsonl

Row = dict[str, Any]
BAD_GOLD = 58
PATIENCE = 3600  # seconds; a model behind a relay may take long
FIRST = 2  # goals of a kind that `create_agent` is measured on, and that do not count as later ones


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("work", type=Path, help="The folder for the store and the results.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kinds", type=int, default=12)
    parser.add_argument(
        "--part",
        choices=["agent", "baseline", "local", "report"],
        action="append",
        help="`local` runs the later goals with the local model on a copy of the store. Default: baseline and agent.",
    )


def main(folder: Path, options: argparse.Namespace) -> None:
    sys.path.insert(0, str(folder))
    office, judge = import_module("office"), import_module("judge")
    os.environ.update(AGENT_NOW=office.NOW, AGENT_TIMEZONE="UTC")
    goals, work = draw(folder, options.seed, options.kinds), options.work
    tools = [AgentTool(f.__name__, f, f.__doc__, read_only=f.__name__ in office.READ_ONLY) for f in judge.TOOLS]
    work.mkdir(parents=True, exist_ok=True)
    parts = options.part or ["baseline", "agent"]
    if "baseline" in parts:
        first = [goal for goal in goals if goal["place"] < FIRST]
        record(work / "baseline.jsonl", first, partial(ask_plain_agent, plain_agent(judge.TOOLS, office.NOW), judge))
    if "agent" in parts:
        with open_agent(work / "store", tools, None) as agent:
            record(work / "agent.jsonl", goals, partial(ask_agent, agent, judge))
    if "local" in parts:
        if not (work / "copy").exists():
            shutil.copytree(work / "store", work / "copy")
        with open_agent(work / "copy", tools, "local") as agent:
            record(work / "local.jsonl", [g for g in goals if g["place"] >= FIRST], partial(ask_agent, agent, judge))
    report(work)


def draw(folder: Path, seed: int, kinds: int) -> list[Row]:
    """All goals of some kinds, shuffled. `place` counts the earlier goals of a goal's kind."""
    chance, goals = random.Random(seed), list(read_jsonl(folder / "goals.jsonl"))
    drawn = chance.sample(sorted({goal["kind"] for goal in goals} - {BAD_GOLD}), kinds)
    stream = [goal for goal in goals if goal["kind"] in drawn]
    chance.shuffle(stream)
    seen: Counter[int] = Counter()
    for goal in stream:
        goal["place"] = seen[goal["kind"]]
        seen[goal["kind"]] += 1
    return stream


def record(path: Path, goals: list[Row], ask: Callable[[Row], Row]) -> None:
    done = list(read_jsonl(path)) if path.exists() else []
    if [row["goal"] for row in done] != [goal["goal"] for goal in goals[: len(done)]]:
        sys.exit(f"{path} holds another stream. Give the same seed and kinds, or a new folder.")
    for goal in goals[len(done) :]:
        line = json.dumps({name: goal[name] for name in ("kind", "place", "goal")} | ask(goal))
        with path.open("a", encoding="utf-8") as file:
            print(line, file=file)
        print(line, file=sys.stderr)


@contextmanager
def open_agent(store: Path, tools: list[AgentTool], model: str | None) -> Iterator[Agent]:
    store.mkdir(exist_ok=True)
    (store / "config.yaml").write_text(f"chat:\n  timeout: {PATIENCE}\n")
    with Memory(store) as memory:
        yield Agent(model, tools, memory, timeout=PATIENCE, max_steps=60)


def ask_agent(agent: Agent, judge: Any, goal: Row) -> Row:
    results = []
    verdict = judge.judge(goal, lambda: results.append(agent.run(goal["goal"])))
    [result] = results
    if goal["place"] == 0 and result.status == "completed":
        agent.feedback(result.run_id, "good" if verdict == "right" else "bad")
    figures = {"requests": result.usage.model_calls, "tokens": result.usage.total_tokens}
    return {"verdict": verdict, **figures, "replayed": result.replayed, "status": result.status, "run": result.run_id}


def plain_agent(functions: list[Callable[..., Any]], now: str) -> Any:
    from datetime import datetime

    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model=os.environ["OPENAI_API_MODEL"], timeout=PATIENCE, use_responses_api=False)
    told = f"You are a careful assistant. It is {datetime.fromisoformat(now):%A %Y-%m-%d %H:%M}."
    shows_errors = ToolRetryMiddleware(max_retries=0)  # without it, a tool's error ends the run
    return create_agent(model, functions, system_prompt=told, middleware=[shows_errors])


def ask_plain_agent(agent: Any, judge: Any, goal: Row) -> Row:
    messages = []
    asking = partial(agent.invoke, {"messages": [("user", goal["goal"])]}, {"max_concurrency": 1})
    verdict = judge.judge(goal, lambda: messages.extend(asking()["messages"]))
    used = [message.usage_metadata["total_tokens"] for message in messages if message.type == "ai"]
    return {"verdict": verdict, "requests": len(used), "tokens": sum(used), "replayed": False}


def report(work: Path) -> None:
    """Each goal is set against the mean tokens of `create_agent` on its kind."""
    baseline, stream, local = (
        list(read_jsonl(path)) if (path := work / f"{name}.jsonl").exists() else []
        for name in ("baseline", "agent", "local")
    )
    by_kind = defaultdict(list)
    for row in baseline:
        by_kind[row["kind"]].append(row["tokens"])

    def figures(name: str, rows: list[Row]) -> list[Any]:
        verdicts, tokens = Counter(row["verdict"] for row in rows), sum(row["tokens"] for row in rows)
        is_measured = all(row["kind"] in by_kind for row in rows)
        share = tokens / sum(mean(by_kind[row["kind"]]) for row in rows) if is_measured else "not measured"
        counts = verdicts["right"], verdicts["harmful"], sum(not row["requests"] for row in rows)
        return [name, len(rows), *counts, sum(row["requests"] for row in rows), tokens // len(rows), share]

    groups = {
        "create_agent": baseline,
        "Whole stream": stream,
        "First of a kind": [row for row in stream if row["place"] == 0],
        "Second of a kind": [row for row in stream if row["place"] == 1],
        "Later goals": [row for row in stream if row["place"] >= FIRST],
        "Later goals again, local model": local,
    }
    header = ["", "Goals", "Right", "Harmful", "No request", "Requests", "Tokens a goal", "To create_agent"]
    print_table(header, (figures(name, rows) for name, rows in groups.items() if rows))
