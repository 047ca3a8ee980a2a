"""A small model's turn."""

from collections.abc import Callable
from dataclasses import replace

from ..asking import Asker
from ..questions import TurnQuestion
from ..request import Options, Turn


def take_turn(
    asker: Asker, question: TurnQuestion, goal: str, on_text: Callable[[str], None] | None, options: Options
) -> Turn:
    return asker.turn(replace(question, brief=True), options, on_text)
