"""Chat turns in any number, made from the words of the conversations that the queries are about."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from .common import read_jsonl

TAG = "one-in-ten"


def filler(data: Path, count: int, first_talk: int = 0) -> list[dict[str, Any]]:
    """Each is the start of one real turn and the end of another. A longer list begins with a shorter one."""
    turns = [turn for file in sorted(data.glob("locomo/*.turns.jsonl"))[first_talk:] for turn in read_jsonl(file)]
    chance, start = random.Random(1), datetime(2022, 1, 1, tzinfo=UTC)
    made = []
    for number in range(count):
        first, second = chance.sample(turns, 2)
        head, tail = first["text"].split(), second["text"].split()
        made.append(
            {
                "text": " ".join(head[: len(head) // 2 + 1] + tail[len(tail) // 2 :]),
                "kind": "episodic",
                "actor": first["actor"],
                "thread": f"thread-{number // 20}",
                "at": start + timedelta(minutes=10 * number),
                "tags": [TAG] if number % 10 == 0 else [],
            }
        )
    return made


def questions(data: Path, count: int) -> list[str]:
    asked = [row["question"] for file in sorted(data.glob("locomo/*.questions.jsonl")) for row in read_jsonl(file)]
    return random.Random(2).sample(asked, count)
