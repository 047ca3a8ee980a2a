"""How long `pengenuity --help` takes, beside importing Chroma.

python -m benchmarks.startup
"""

import subprocess
import sys
import time
from statistics import median

from .common import COMMAND, print_table

ROUNDS = 15
HELP = [COMMAND, "--help"]
PEER = [sys.executable, "-c", "import chromadb"]


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    rounds = [(seconds(HELP), seconds(PEER)) for _ in range(ROUNDS)]
    ours, peer = map(median, zip(*rounds, strict=True))
    print_table(["`--help`, s", "`import chromadb`, s", "Ratio", "Target"], [[ours, peer, ours / peer, "under 0.333"]])


if __name__ == "__main__":
    main()
