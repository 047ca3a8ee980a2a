"""One goal over all open invoices, from an empty store, with the model that the OPENAI_* variables name.

python -m benchmarks.open_invoices DATA WORK ours    all 400, under the default budgets
python -m benchmarks.open_invoices DATA WORK peer    `create_agent` on the first page of 50
"""

import json
import sys
from functools import wraps
from pathlib import Path
from typing import Any

from pengenuity import Agent

from .common import print_table
from .runbooks import LABELS, chat_model, invoices, load, open_memory, tools_of

GOAL = "Decide on all open invoices, by this runbook."


def ours(books: Any, goal: str, work: Path) -> tuple[int, int, int]:
    with open_memory(work) as memory:
        result = Agent(tools=tools_of(books), memory=memory).run(goal)
    print(result.status, result.answer or result.stop_reason)
    return 400, result.usage.model_calls, result.usage.total_tokens


def peer(books: Any, goal: str, work: Path) -> tuple[int, int, int]:
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware

    first = books.list_open_invoices() | {"more": False}
    books.list_open_invoices = wraps(books.list_open_invoices)(lambda page=1: first)
    functions = [getattr(books, tool.name) for tool in tools_of(books)]
    shows_errors = ToolRetryMiddleware(max_retries=0)  # without it, a tool's error ends the run
    said = create_agent(chat_model(None), functions, middleware=[shows_errors]).invoke({"messages": [goal]})
    used = [message.usage_metadata["total_tokens"] for message in said["messages"] if message.type == "ai"]
    return len(first["invoices"]), len(used), sum(used)


def main(data: Path, work: Path, side: str) -> None:
    books, goal = load(data / "books.py"), f"{GOAL}\n\n{(data / 'runbook.md').read_text()}"
    count, requests, tokens = {"ours": ours, "peer": peer}[side](books, goal, work)
    decided: dict[str, list[list[str]]] = {}
    for id, *decision in books.CHANGES:
        decided.setdefault(id, []).append(decision)
    right = sum(decided.get(row["id"]) == [[row[name] for name in LABELS]] for row in invoices(data)[:count])
    work.mkdir(parents=True, exist_ok=True)
    (work / f"{side}.json").write_text(json.dumps([side, count, right, requests, tokens, tokens // count]))
    rows = [json.loads(path.read_text()) for path in sorted(work.glob("*.json"))]
    print_table(["", "Invoices", "Right", "Requests", "Tokens", "Tokens an invoice"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "payables", Path(sys.argv[2]), sys.argv[3])
