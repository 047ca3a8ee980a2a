"""What the machinery costs when a scripted model answers at once.

python -m benchmarks.overhead DATA [goals steps command memory]

Processor time is that of this process and its children, until the memory is closed. The scripted model has a process
of its own, which counts for neither side.
"""

import argparse
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from pengenuity import Agent, AgentTool, Memory
from tests.support.chat_server import ChatServer, Request, call
from tests.support.scripts import solver

from .common import COMMAND, in_turns, print_table, ratio_row, read_jsonl
from .lean import SEARCHES
from .startup import seconds

Rows = Iterator[list[Any]]
ANSWER = "Those are the meetings, the mail and the tasks in review."
PROCEDURE = '''
def workload(name: str):
    """Count somebody's meetings and mail.

    Examples:
        How busy is [nia](name)?
    """
    return f"{len(search_events(query=name))} meetings and {len(search_emails(query=name))} emails"
'''
TOOLS = """
READ_ONLY = True
def search_events(query: str):
    return [{"with": query}]
def search_emails(query: str):
    return [{"from": query}]
"""


def model(request: Request) -> Any:
    """Three searches for the name that ends the goal, or as many pages as it asks for."""
    goal = next(message["content"] for message in request["messages"] if message["role"] == "user")
    if not request.tools or request.schema:
        return solver("")
    if pages := re.search(r"Read (\d+) pages$", goal):
        done = len(request.results)
        return call("page", number=done) if done < int(pages[1]) else ANSWER
    name = goal.split()[-1]
    return solver(
        call("search_events", query=name, time_min="2023-11-30"),
        call("search_emails", query=name),
        call("search_tasks", assigned_to_email=name, list_name="In Review"),
        ANSWER,
    )


def serve(pipe: Connection) -> None:
    with ChatServer(model, record=False) as server:
        pipe.send(server.env)
        pipe.recv()


@contextmanager
def model_process() -> Iterator[int]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,), daemon=True)
    process.start()
    os.environ.update(ours.recv())
    yield process.pid
    ours.send("done")


class Office:
    def __init__(self, data: Path, model_pid: int) -> None:
        sys.path.insert(0, str(data / "workbench"))
        office = import_module("office")
        office._reset()
        os.environ.update(AGENT_NOW=office.NOW, AGENT_TIMEZONE="UTC")
        self.functions = [getattr(office, name) for name in SEARCHES]
        self.tools = [AgentTool(f.__name__, f, f.__doc__, read_only=True) for f in self.functions]
        self.names = sorted(set(re.findall(r"([a-z]+)\.[a-z]+@atlas", str(office.search_tasks(list_name="In Review")))))
        self._wordings = [row["query"] for row in read_jsonl(data / "toole" / "queries.jsonl")]
        self._model_pid = model_pid

    def new_goals(self, count: int) -> list[str]:
        """ToolE's requests, since the office's own recur. Whatever one says, the model makes its three searches."""
        chance = random.Random(1)
        return [f"{wording} Check on {chance.choice(self.names)}" for wording in chance.sample(self._wordings, count)]

    def known_goals(self, count: int) -> list[str]:
        return [f"How busy is {self.names[n % len(self.names)]}?" for n in range(count)]

    def children(self) -> list[psutil.Process]:
        return [child for child in psutil.Process().children() if child.pid != self._model_pid]

    def processor_time(self) -> float:
        living = [child.cpu_times() for child in self.children()]
        return time.process_time() + sum(os.times()[2:4]) + sum(used.user + used.system for used in living)

    def plain(self, goals: Sequence[str]) -> float:
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI

        agent, start = create_agent(ChatOpenAI(model="scripted"), self.functions), self.processor_time()
        for goal in goals:
            assert agent.invoke({"messages": [goal]})["messages"][-1].text == ANSWER
        return (self.processor_time() - start) / len(goals)

    def ours(self, goals: Sequence[str], *, replayed: bool) -> float:
        """The first goal, which loads the embedder, is left out."""
        with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
            agent = Agent(tools=self.tools, memory=memory)
            if replayed:
                agent.add_procedure(PROCEDURE)
            agent.run(goals[0])
            start = self.processor_time()
            for goal in goals[1:]:
                result = agent.run(goal)
                assert result.replayed == replayed, result
                assert [step.ok for step in result.steps] == [True] * (2 if replayed else 3), result
        return (self.processor_time() - start) / len(goals[1:])


def goals(office: Office) -> Rows:
    new, known = office.new_goals(120), office.known_goals(400)
    office.plain(new[:3])
    office.ours(new[:3], replayed=False)  # imports count for neither side
    plain, ours, replay = in_turns(
        3,
        lambda: office.plain(new),
        lambda: office.ours(new, replayed=False),
        lambda: office.ours(known, replayed=True),
    )
    yield ratio_row("Processor time of a new goal of three searches, to `create_agent`'s", ours, plain, 2.5)
    yield ratio_row("The same of a replayed goal of two, to that figure", replay, plain, 0.3)


def steps(office: Office) -> Rows:
    def page(number: int) -> str:
        """One page of the handbook."""
        return f"Page {number} says that the office is closed on day {number} of the year."

    def run(pages: int) -> float:
        with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
            tools = [AgentTool("page", page, page.__doc__, read_only=True)]
            agent = Agent(tools=tools, memory=memory, max_steps=300, max_tokens=10**7)
            agent.run("Read 0 pages")
            start = office.processor_time()
            result = agent.run(f"Read {pages} pages")
            assert result.answer == ANSWER and len(result.steps) == pages, result
            return office.processor_time() - start

    long, short = in_turns(5, lambda: run(200), lambda: run(20))
    yield ratio_row("Processor time of a run of 200 steps, to one of 20", long, short, 11)


def command(office: Office) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        tools, source = Path(folder, "tools.py"), Path(folder, "workload.py")
        tools.write_text(TOOLS)
        source.write_text(PROCEDURE)
        options = ["--tools", str(tools), "--dir", str(Path(folder, "store"))]
        subprocess.run([COMMAND, "teach", source, *options], check=True, capture_output=True)
        replay = [COMMAND, "run", "How busy is kofi?", *options]
        assert '"replayed": true' in subprocess.check_output([*replay, "--json"], text=True, stderr=subprocess.DEVNULL)
        peer = [sys.executable, "-c", "from langchain.agents import create_agent"]
        ours, plain = in_turns(9, lambda: seconds(replay), lambda: seconds(peer))
    yield ratio_row("A replay from the command line, to importing `create_agent`", ours, plain, 0.7)


def memory(office: Office) -> Rows:
    """One goal in twenty is new."""
    new, sizes = iter(office.new_goals(500)), []
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as store:
        agent = Agent(tools=office.tools, memory=store)
        agent.add_procedure(PROCEDURE)
        for number, known in enumerate(office.known_goals(10_000), 1):
            assert agent.run(known if number % 20 else next(new)).status == "completed"
            if number % 2000 == 0:
                sizes.append(sum(each.memory_info().rss for each in (psutil.Process(), *office.children())) / 1e6)
    yield ["Megabytes after each 2,000 of 10,000 goals", ", ".join(f"{size:.0f}" for size in sizes), "flat"]


def main() -> None:
    parts = {part.__name__: part for part in (goals, steps, command, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args()
    sys.dont_write_bytecode = True  # the data folder is not ours
    with model_process() as pid:
        office = Office(options.data, pid)
        print_table(["Measure", "Result", "Target"], (each for part in options.parts for each in parts[part](office)))


if __name__ == "__main__":
    main()
