"""What the learner is told about a run, and what it tells in return. All of it is plain data."""

from typing import Literal

from pydantic import BaseModel, JsonValue

Verdict = Literal["passed", "failed", "good", "bad", "taught"]
"""What is known of an answer: the result of a check, the user's feedback, or that it is a demonstration."""


class Call(BaseModel):
    """A tool call. The `result` of a failed one is its error message."""

    tool: str
    args: dict[str, JsonValue]
    ok: bool = True
    result: JsonValue = None
    read_only: bool = False


class Cost(BaseModel):
    model_calls: int = 0
    tokens: int = 0
    seconds: float = 0.0


class Experience(BaseModel):
    """One finished attempt at a goal."""

    run_id: str
    goal: str
    calls: list[Call]
    answer: str | None
    """None when the attempt failed or ran out of budget."""
    verdict: Verdict | None = None
    attempt: int = 1
    cost: Cost = Cost()
    procedure_id: str | None = None
    """The procedure whose replay began this attempt."""
    replay_stopped: str | None = None
    """Why that replay handed over to the normal loop, if it did."""
    replayed_calls: int = 0
    """How many calls that replay had finished by then."""
    advice_ids: list[str] = []
    """The procedures and lessons that were shown to the model."""
    standalone: bool = True
    """False when the goal leans on earlier ones in a thread, or a person edited or refused a call."""

    @property
    def confirmed(self) -> bool:
        return self.verdict in ("passed", "good", "taught")

    @property
    def refuted(self) -> bool:
        return self.verdict in ("failed", "bad")

    @property
    def replayed(self) -> bool:
        return self.procedure_id is not None and self.replay_stopped is None


class Note(BaseModel):
    """A procedure or a lesson in words: advice before a task, or news of what a run taught."""

    id: str
    kind: Literal["procedure", "lesson"]
    text: str
