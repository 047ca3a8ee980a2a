"""A quick slice of the recall benchmark, so that a change of the ranking cannot lower quality unseen."""

import os
from pathlib import Path

import pytest

from pengenuity import Memory

DATA = os.environ.get("BENCHMARK_DATA")
pytestmark = [pytest.mark.data, pytest.mark.skipif(not DATA, reason="BENCHMARK_DATA is not set")]


def test_one_conversation():
    from benchmarks import recall_quality as quality
    from benchmarks import recall_sets

    conversation = [next(recall_sets.locomo(Path(DATA)))]
    with Memory() as memory:
        quality.load(memory, conversation)
        assert quality.ours(memory, conversation) >= 0.78


def test_two_step_questions_among_a_thousand_passages():
    from benchmarks import recall_quality as quality
    from benchmarks import recall_sets

    passages = recall_sets.passages(Path(DATA), "2wiki")
    needed = {id for row in passages.questions for id in row["evidence"]}
    passages.items = [item for place, item in enumerate(passages.items) if place < 800 or item["id"] in needed]
    with Memory() as memory:
        quality.load(memory, [passages])
        assert quality.ours(memory, [passages]) >= 0.94
