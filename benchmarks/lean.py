"""What a new goal costs beside LangChain's `create_agent`, when a scripted model makes the same moves for both.

python -m benchmarks.lean DATA

Everything that is sent and received counts, learning included. A token is four characters.
"""

import json
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from benchmarks.common import print_table
from pengenuity import Agent, AgentTool, Memory
from tests.support.chat_server import ChatServer, call
from tests.support.scripts import solver

GOAL = "What has Nia got on at the moment? Look at her meetings, her mail and her tasks in review."
MOVES = (
    call("search_events", query="nia", time_min="2023-11-30"),
    call("search_emails", query="nia"),
    call("search_tasks", assigned_to_email="nia", list_name="In Review"),
    "Nia has five meetings ahead, five recent emails, and her tasks in review.",
)
SEARCHES = ("search_events", "search_emails", "search_tasks", "search_customers")


def cost(server: ChatServer) -> tuple[int, int]:
    """The requests so far, and their tokens. The replies are the same for both, but for that of learning."""
    replies = [server.reply_to(request) for request in list(server.requests)]
    sent = server.requests[: len(replies)]
    characters = sum(len(json.dumps(request)) for request in sent)
    characters += sum(len(json.dumps([reply.content, reply.calls])) for reply in replies)
    server.requests.clear()
    return len(sent), characters // 4


def compare(server: ChatServer, functions: list, read_only: list[str]) -> list[object]:
    create_agent(ChatOpenAI(model="scripted"), functions).invoke({"messages": [GOAL]})
    plain_requests, plain_tokens = cost(server)
    tools = [AgentTool(f.__name__, f, f.__doc__, read_only=f.__name__ in read_only) for f in functions]
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
        result = Agent(tools=tools, memory=memory).run(GOAL)
    assert result.answer == MOVES[-1] and all(step.ok for step in result.steps), result
    requests, tokens = cost(server)
    return [len(functions), plain_requests, requests, plain_tokens, tokens, f"{tokens / plain_tokens:.2f}"]


def main(data: Path) -> None:
    sys.path.insert(0, str(data / "workbench"))
    office, everything = import_module("office"), import_module("judge").TOOLS
    office._reset()
    with ChatServer(solver(*MOVES)) as server:
        os.environ.update(server.env, AGENT_NOW=office.NOW, AGENT_TIMEZONE="UTC")
        sets = ([getattr(office, name) for name in SEARCHES], everything)
        rows = [compare(server, functions, office.READ_ONLY) for functions in sets]
    print_table(["Tools", "Plain requests", "Ours", "Plain tokens", "Ours", "Ratio"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
