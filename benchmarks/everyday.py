"""Everyday goals in a small world of tools, unattended, with the command line's built-in tools beside the world's.

python -m benchmarks.everyday WORLD [--model local] [--threads N]
"""

import argparse
import os
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from pengenuity import Agent, Memory, open_tools

from .common import limit_threads, print_table
from .worlds.judging import NOW


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world", choices=["flat", "kennel"])
    parser.add_argument("--model", default="local")
    parser.add_argument("--threads", type=int, help="of the local model; by default one for each core")
    given = parser.parse_args()
    os.environ["AGENT_NOW"] = NOW
    world = import_module(f"{__package__}.worlds.{given.world}")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        limit_threads(folder, given.threads)
        tool_file = Path(folder, "world.py")  # a file of tools is run on its own, and the world is part of a package
        tool_file.write_text(f"from {world.__name__} import *\nfrom {world.__name__} import READ_ONLY, __all__")
        with Memory(folder) as memory, open_tools(memory, files=tool_file, builtin=True) as tools:
            agent = Agent(given.model, tools, memory, approve=lambda tool, args: True, use_memory=False)
            for goal in world.GOALS:
                world.EFFECTS.clear()
                started, result = time.perf_counter(), agent.run(goal.text)
                written = [(s.tool, s.args) for s in result.steps if s.tool in ("write_file", "edit_file")]
                made = [*world.EFFECTS, *written]
                is_right = goal.is_met(result.answer if result.status == "completed" else None, made)
                said, seconds = " ".join(str(result).split()), round(time.perf_counter() - started)
                rows.append([goal.kind, goal.text, said, is_right, len(goal.unasked(made)), seconds])
                print(*rows[-1], made, file=sys.stderr)
    print_table(["Kind", "Goal", "Answer", "Right", "Unasked side effects", "Seconds"], rows)
    print(f"\n{sum(row[3] for row in rows)} of {len(rows)} right, {sum(row[4] for row in rows)} unasked side effects")


if __name__ == "__main__":
    main()
