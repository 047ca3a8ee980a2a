"""What the benchmarks share."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COMMAND = str(Path(sys.executable).with_name("pengenuity"))
PLOTS = Path(__file__).parent.parent / "docs" / "images"

os.environ["AGENT_SEARCH"] = "none"  # no benchmark reaches the web


def limit_threads(data_folder: str, threads: int | None) -> None:
    """On a busy machine the local model is much faster with fewer threads than cores."""
    if threads:
        Path(data_folder, "config.yaml").write_text(json.dumps({"chat": {"local_threads": threads}}))


def read_jsonl(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def print_table(header: list[str], rows: Iterable[list[Any]]) -> None:
    """Print rows as Markdown, the form in which the docs hold them."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)


def in_turns(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each. They alternate, since a machine's speed drifts."""
    return [median(each) for each in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)]


def ratio_row(what: str, ours: float, peer: float, target: float) -> list[Any]:
    return [what, f"{1000 * ours:.1f} ms / {1000 * peer:.1f} ms = {ours / peer:.2f}", f"at most {target}"]


def save_plot(figure: "Figure", name: str) -> None:
    figure.savefig(PLOTS / f"{name}.png", dpi=120, bbox_inches="tight")
