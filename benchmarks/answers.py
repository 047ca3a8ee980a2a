"""Single-hop questions over 1,890 passages, through the real command line with the local model.

python -m benchmarks.answers DATA [--threads N]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from pengenuity import Memory
from pengenuity.jobs.batch.expectation import contains

from .common import COMMAND, limit_threads, print_table, read_jsonl

QUESTIONS = 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, help="of the local model; by default one for each core")
    given = parser.parse_args()
    musique = given.data / "musique"
    with tempfile.TemporaryDirectory() as folder:
        limit_threads(folder, given.threads)
        options = ["--docs", str(musique / "passages.jsonl"), "--dir", folder, "--json"]
        subprocess.run([COMMAND, "tools", *options], check=True, capture_output=True)  # indexes them, untimed

        def run(goal: str) -> dict:
            return json.loads(
                subprocess.run([COMMAND, "run", goal, "--model", "local", *options], stdout=subprocess.PIPE).stdout
            )

        rows = []
        asked = list(islice(read_jsonl(musique / "single_hop.jsonl"), QUESTIONS))
        for row in asked:
            started = time.perf_counter()
            result = run(row["question"])
            usage, right = result["usage"], contains(result["answer"] or "", row["answer"])
            tokens, seconds = usage["input_tokens"] + usage["output_tokens"], round(time.perf_counter() - started)
            rows.append([row["question"], "yes" if right else "no", usage["model_calls"], tokens, seconds])
            print(*rows[-1], result["answer"], file=sys.stderr)
        print_table(["Question", "Right", "Model calls", "Tokens", "Seconds"], rows)
        print(f"\n{sum(row[1] == 'yes' for row in rows)} of {QUESTIONS} right")
        with Memory(folder) as memory:
            print("Memories afterwards:", memory.stats().kinds)
        print("Memories that a second run of the first goal used:", len(run(asked[0]["question"])["memories_used"]))


if __name__ == "__main__":
    main()
