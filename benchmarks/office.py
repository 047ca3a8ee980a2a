"""Procedures on WorkBench's office, judged by what each goal changed.

python -m benchmarks.office DATA given     one written program for each kind of goal, and no model
python -m benchmarks.office DATA shown     recorded runs for the tracer, and no model
python -m benchmarks.office DATA routing   the time of a replay among 2,000 procedures, to that among 20
python -m benchmarks.office DATA stream    from an empty store, with a model (see office_stream.py)
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

from langchain_core.language_models.fake_chat_models import FakeListChatModel

from pengenuity import Agent, AgentTool, Memory
from pengenuity.procedures.source.program import read_source

from . import office_stream
from .common import print_table, read_jsonl

Row = dict[str, Any]
SIZES = (20, 2000)
FRESH_PROCESS = """
import sys, time
from pengenuity import Agent, Memory
with Memory(sys.argv[1], embeddings="none") as memory:
    agent, start = Agent(memory=memory), time.process_time()
    assert agent.run(sys.argv[2]).replayed
    print(time.process_time() - start)
"""


class NoModel(FakeListChatModel):
    """Any request fails, and with it the run."""

    def _call(self, *args: Any, **options: Any) -> str:
        raise RuntimeError("this benchmark has no model")


@contextmanager
def office_agent(folder: Path) -> Iterator[tuple[Agent, Any]]:
    """An agent in an empty store, and the office's judge."""
    sys.path.insert(0, str(folder))
    office, judge = import_module("office"), import_module("judge")
    os.environ.update(AGENT_NOW=office.NOW, AGENT_TIMEZONE="UTC")
    tools = [AgentTool(f.__name__, f, f.__doc__, read_only=f.__name__ in office.READ_ONLY) for f in judge.TOOLS]
    with tempfile.TemporaryDirectory() as store, Memory(store, embeddings="none") as memory:
        yield Agent(NoModel(responses=[]), tools, memory, max_steps=60), judge


def score(name: str, agent: Agent, judge: Any, folder: Path, seen: set[str]) -> None:
    """A goal that needs no change is right only if a procedure answered it: a failed run changes nothing either."""
    counts: Counter[str] = Counter()
    for goal in read_jsonl(folder / "goals.jsonl"):
        if goal["kind"] != office_stream.BAD_GOLD and goal["goal"].strip() not in seen:
            results: list[Any] = []
            verdict = judge.judge(goal, lambda: results.append(agent.run(goal["goal"])))  # noqa: B023
            verdict = verdict if results[0].replayed or verdict == "harmful" else "left to a model"
            counts[verdict] += 1
            if verdict in ("harmful", "undone"):
                print(verdict, goal["goal"], file=sys.stderr)
    verdicts = ["right", "left to a model", "undone", "harmful"]
    print_table(
        ["Given", "Other goals", *map(str.capitalize, verdicts)],
        [[name, counts.total(), *(counts[each] for each in verdicts)]],
    )


def given(folder: Path, _: argparse.Namespace) -> None:
    sources = [row["source"] for row in read_jsonl(folder / "procedures.jsonl")]
    with office_agent(folder) as (agent, judge):
        for source in sources:
            agent.add_procedure(source)
        seen = {example.goal for source in sources for example in read_source(source).examples}
        score(f"{len(sources)} programs", agent, judge, folder, seen)


def shown(folder: Path, _: argparse.Namespace) -> None:
    runs = list(read_jsonl(folder / "shown.jsonl"))
    with office_agent(folder) as (agent, judge):
        ids = {agent.teach(run["goal"], run["calls"], run["answer"]) for run in runs}
        seen = {run["goal"].strip() for run in runs}
        score(f"{len(runs)} recorded runs", agent, judge, folder, seen)
        for id in ids:
            agent.approve_procedure(id)
        score("The same, all approved unread", agent, judge, folder, seen)


def routing(folder: Path, _: argparse.Namespace) -> None:
    """Each procedure has three wordings of the office's words, one of which starts with a value."""
    chance = random.Random(1)
    words = sorted(
        {word for goal in read_jsonl(folder / "goals.jsonl") for word in goal["goal"].split() if word.isalpha()}
    )
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as store:
            with Memory(store, embeddings="none") as memory:
                agent, goals = Agent(memory=memory), []
                for number in range(size):
                    a, b, c = (" ".join(chance.sample(words, 5)) for _ in range(3))
                    examples = f"{a} [A1](code)\n[A1](code) {b}\nPlease {c} [A1](code) now"
                    agent.add_procedure(
                        f'def job_{number}(code: str):\n """Job.\nExamples:\n{examples}"""\n return code'
                    )
                    goals.append(f"B2 {b}")
                warm = median(_seconds(agent, goal) for goal in chance.choices(goals, k=200))
            fresh = [sys.executable, "-c", FRESH_PROCESS, store]
            first = median(float(subprocess.check_output([*fresh, goal])) for goal in goals[:5])
        rows.append([size, 1000 * warm, 1000 * first])
    ratios = ["Ratio", *(many / few for few, many in zip(rows[0][1:], rows[1][1:], strict=True))]
    print_table(["Procedures", "A replay, ms of processor time", "The first in a process"], [*rows, ratios])


def _seconds(agent: Agent, goal: str) -> float:
    start = time.process_time()
    if not agent.run(goal).replayed:
        sys.exit(f"Not routed: {goal}")
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    commands = parser.add_subparsers(required=True)
    for command in (given, shown, routing):
        commands.add_parser(command.__name__).set_defaults(command=command)
    stream = commands.add_parser("stream")
    stream.set_defaults(command=office_stream.main)
    office_stream.add_arguments(stream)
    options = parser.parse_args()
    sys.dont_write_bytecode = True  # the data folder is not ours
    options.command(options.data / "workbench", options)


if __name__ == "__main__":
    main()
