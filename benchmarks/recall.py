"""Recall's quality and speed, beside plain `langchain-chroma` with the same embedder.

python -m benchmarks.recall DATA [quality relevance signals speed bulk] [--work FOLDER] [--database-url URL]

The work folder keeps embeddings and the large stores for the next time.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from pengenuity import Memory

from . import recall_quality as quality
from . import recall_speed as speed
from .common import print_table, save_plot
from .embedding_cache import cached_embeddings
from .recall_sets import corpora

CHATS = ("LoCoMo", "LongMemEval")


def plot(rows: list[list[Any]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3), layout="constrained")
    axes = figure.subplots()
    for column, (label, colour) in enumerate({"Plain vectors": "#a9b4b3", "Pengenuity": "#1f6f6b"}.items(), 1):
        places = [place + 0.38 * (column - 1.5) for place in range(len(rows))]
        axes.bar_label(axes.bar(places, [row[column] for row in rows], 0.38, label=label, color=colour), fmt="%.3f")
    axes.set(xticks=range(len(rows)), xticklabels=["\n".join(row[0].rsplit(" ", 1)) for row in rows], ylim=(0, 1.15))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, loc="upper right")
    save_plot(figure, "recall")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["quality", "relevance", "signals", "speed", "bulk"])
    parser.add_argument("--work", type=Path)
    parser.add_argument("--database-url", help="An empty PostgreSQL database, for the quality part.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work, sets = given.work or Path(folder), corpora(given.data)
        if {"quality", "relevance", "signals"} & set(given.parts):
            with (
                cached_embeddings(work / "sets.pickle"),
                Memory(f"{folder}/sets", database_url=given.database_url) as memory,
            ):
                quality.load(memory, [corpus for group in sets.values() for corpus in group])
                if "quality" in given.parts:
                    rows = [[name, quality.plain(group), quality.ours(memory, group)] for name, group in sets.items()]
                    rows.append(["ToolE nDCG@5", *quality.tool_choice(given.data, memory)])
                    print_table(["Measure", "Plain vectors", "Ours"], rows)
                    if not given.database_url:
                        plot(rows)
                if "relevance" in given.parts:
                    header = ["Set", "Threshold", "Evidence hits kept", "Others' questions with no hit"]
                    print_table(
                        header,
                        ([n, *row] for n in CHATS for row in quality.nothing_fits(memory, sets[f"{n} recall@10"])),
                    )
                if "signals" in given.parts:
                    print_table(["Signal", *sets], quality.without_each_signal(memory, sets))
        for part, measure in {"speed": speed.single_calls, "bulk": speed.in_bulk}.items():
            if part in given.parts:
                print_table(["Measure", "Peer", "Ours", "Ratio", "Target, at most"], measure(given.data, work))


if __name__ == "__main__":
    main()
