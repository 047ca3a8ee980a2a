"""What `make run` shows first: the example runbook deciding its rows, in a scratch folder and with no model."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

EXAMPLE = Path(__file__).parent.parent / "examples/expenses"
PENGENUITY = Path(sys.executable).with_name("pengenuity")
COMMANDS = [
    "test expenses",
    "teach expenses --tools expenses/tools.py",
    "batch expenses/claims.csv --runbook expenses --expect decision,reason -o decided.csv --tools expenses/tools.py",
]
COLUMNS = ["claim", "category", "euros", "receipt", "decision", "paid", "reason"]


def main() -> None:
    # The user's own settings could name a real store.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("AGENT_", "UPSTASH_"))}
    environment |= {"AGENT_EMBEDDINGS": "none", "AGENT_SEARCH": "none"}
    with TemporaryDirectory() as scratch:
        shutil.copytree(EXAMPLE, Path(scratch, "expenses"))
        for command in COMMANDS:
            print(f"$ pengenuity {command}", flush=True)
            subprocess.run([PENGENUITY, *command.split()], cwd=scratch, env=environment, check=True)
        print_decisions(Path(scratch, "decided.csv"))


def print_decisions(results: Path) -> None:
    rows = csv.DictReader(results.read_text(encoding="utf-8-sig").splitlines())
    print()
    for cells in [COLUMNS, *([row[column] for column in COLUMNS] for row in rows)]:
        print("".join(cell.ljust(10) for cell in cells).rstrip())
    print()


if __name__ == "__main__":
    main()
