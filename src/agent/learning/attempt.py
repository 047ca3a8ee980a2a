"""One finished attempt at a goal, as lessons and action statistics need it."""

from dataclasses import dataclass
from typing import Literal

from ...runs.run import Run, Step

Verdict = Literal["passed", "failed", "good", "bad"]
"""What is known of an answer: the result of a check, or the user's feedback."""


@dataclass(frozen=True)
class Attempt:
    run: Run
    verdict: Verdict | None = None
    note: str | None = None
    """What the user said with their feedback."""

    @property
    def number(self) -> int:
        return len(self.run.wrong_answers) + 1

    @property
    def steps(self) -> list[Step]:
        """Its own, and not those of earlier attempts."""
        return [step for step in self.run.steps if step.decided.number > self.run.attempt_start.number]

    @property
    def confirmed(self) -> bool:
        return self.verdict in ("passed", "good")

    @property
    def refuted(self) -> bool:
        return self.verdict in ("failed", "bad")

    @property
    def ended_well(self) -> bool:
        return self.run.answered is not None and not self.refuted
