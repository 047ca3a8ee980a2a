"""The labelled sets that recall is measured on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pengenuity.memory.language.words import content_terms

from .common import read_jsonl

Row = dict[str, Any]
_PAUSE = re.compile(r"(?<=[!?]) |\. | - ")


@dataclass
class Corpus:
    namespace: str
    items: list[Row]
    questions: list[Row]
    k: int
    asked_at: datetime | None = None


def corpora(data: Path) -> dict[str, list[Corpus]]:
    return {
        "LoCoMo recall@10": list(locomo(data)),
        "LoCoMo in bursts recall@10": list(map(in_bursts, locomo(data))),
        "LongMemEval recall@10": list(longmemeval(data)),
        "2Wiki recall@5": [passages(data, "2wiki")],
        "MuSiQue recall@5": [passages(data, "musique")],
    }


def locomo(data: Path) -> Iterator[Corpus]:
    for file in sorted(data.glob("locomo/*.turns.jsonl")):
        name = file.name.partition(".")[0]
        turns = [turn | {"kind": "episodic"} for turn in read_jsonl(file)]
        yield Corpus(name, turns, list(read_jsonl(file.with_name(f"{name}.questions.jsonl"))), 10)


def longmemeval(data: Path) -> Iterator[Corpus]:
    for case in read_jsonl(data / "longmemeval/cases.jsonl"):
        turns = [turn | {"kind": "episodic"} for turn in case["turns"]]
        yield Corpus(case["id"], turns, [case], 10, datetime.fromisoformat(case["asked_at"]))


def passages(data: Path, name: str) -> Corpus:
    items, questions = (list(read_jsonl(data / name / f"{part}.jsonl")) for part in ("passages", "questions"))
    return Corpus(name, items, questions, 5)


def in_bursts(talk: Corpus) -> Corpus:
    """Each sentence becomes a message. Of a turn that was evidence, the message nearest to the answer is."""
    bursts = {
        turn["id"]: [
            turn | {"id": f"{turn['id']}.{number}", "text": text}
            for number, text in enumerate(filter(str.strip, _PAUSE.split(turn["text"])))
        ]
        for turn in talk.items
    }

    def evidence(row: Row, turn: str) -> str:
        wanted = [set(content_terms(str(row[part]))) for part in ("answer", "question")]

        def fit(message: Row) -> list[int]:
            return [
                *(len(terms.intersection(content_terms(message["text"]))) for terms in wanted),
                len(message["text"]),
            ]

        return str(max(bursts[turn], key=fit)["id"]) if turn in bursts else turn

    questions = [row | {"evidence": [evidence(row, turn) for turn in row["evidence"]]} for row in talk.questions]
    messages = [message for burst in bursts.values() for message in burst]
    return Corpus(f"{talk.namespace}-bursts", messages, questions, talk.k)
