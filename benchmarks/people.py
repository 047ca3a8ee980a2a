"""Whether the context for a question is right after a conversation was learned, and what learning a turn costs.

python -m benchmarks.people DATA [--model MODEL] [--show]

The model comes from the OPENAI_* variables, or from --model (such as `local`).
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pengenuity import Memory
from pengenuity.formats.dates import read_time
from pengenuity.memory.internals import settings_of, store_of
from pengenuity.memory.learning.extraction import extract
from pengenuity.memory.learning.messages import heard_in, store_heard
from pengenuity.memory.recollections import recollect
from pengenuity.models.gateway import Gateway
from pengenuity.models.usage import Usage
from pengenuity.system import clock

from .common import print_table, read_jsonl

CONTEXT_TOKENS = 800  # the middleware's default


def exchanges(turns: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """The conversation as it stands after each of the user's messages has been answered."""
    for end in range(1, len(turns) + 1):
        if end == len(turns) or turns[end]["role"] == "user":
            yield turns[:end]


def at(moment: datetime) -> Any:
    return clock.simulated(lambda: moment)


def context_after(memory: Memory, gateway: Gateway, case: dict[str, Any], costs: list[int]) -> str:
    for so_far in exchanges(case["turns"]):
        used: list[Usage] = []
        with at(read_time(so_far[-1]["at"])):  # the two steps of `learn`, with the requests counted
            store_heard(store_of(memory), heard_in(so_far, "chat"), "chat", group="turn")
            if failure := extract(store_of(memory), gateway, "turn", {"on_usage": used.append}).pending:
                print(failure)
        costs.append(sum(usage.input_tokens for usage in used))
    with at(read_time(case["turns"][-1]["at"]) + timedelta(days=1)):
        found = recollect(store_of(memory), case["question"], CONTEXT_TOKENS)
    return "\n".join(shown.text for shown in (*found.profile, *found.memories))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--show", action="store_true", help="Print every context, and not only the wrong ones.")
    parser.add_argument("--threads", type=int, help="Of the local model.")
    options = parser.parse_args()
    cases, right = list(read_jsonl(options.data / "people/conversations.jsonl")), 0
    costs: list[int] = []
    folder = tempfile.TemporaryDirectory()
    chat = {"timeout": 3600} | ({"local_threads": options.threads} if options.threads else {})  # a relay is slow
    Path(folder.name, "config.yaml").write_text(json.dumps({"chat": chat}))
    with folder, Memory(folder.name) as memory:
        gateway = Gateway(options.model, settings_of(memory))
        for number, case in enumerate(cases, 1):
            context = context_after(memory.in_namespace(f"person-{number}"), gateway, case, costs)
            missing = [word for word in case["must"] if word.casefold() not in context.casefold()]
            stale = [word for word in case["must_not"] if word.casefold() in context.casefold()]
            right += not (missing or stale)
            if missing or stale or options.show:
                print(f"{number}. {case['question']} Missing: {missing}. Stale: {stale}.\n{context}\n", flush=True)
    header = ["Right", "Turns", "Mean prompt tokens a turn", "Most"]
    print_table(header, [[f"{right} of {len(cases)}", len(costs), round(sum(costs) / len(costs)), max(costs)]])


if __name__ == "__main__":
    main()
