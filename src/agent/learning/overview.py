"""A procedure as the command line and the web app show it."""

from dataclasses import dataclass

from ...settings import Settings
from .procedure import Procedure


@dataclass(frozen=True)
class ProcedureView:
    id: str
    title: str
    state: str
    """`ready` to be replayed, a `candidate` for that, only an `example`, or `retired`."""
    obstacle: str | None
    wordings: list[str]
    steps: list[str]
    prerequisites: list[str]
    attempts: int
    successes: int
    success_rate: float
    replays: int
    mean_duration: float
    failure_points: dict[str, int]


def view(procedure: Procedure, settings: Settings) -> ProcedureView:
    reason = procedure.obstacle or procedure.doubt
    return ProcedureView(
        title=procedure.title,
        state=procedure.state(settings.learning.agreements),
        obstacle=reason and f"It is not replayed: {reason}.",
        wordings=[wording.shown(procedure.slots) for wording in procedure.wordings if not wording.refuted],
        steps=procedure.lines(),
        prerequisites=procedure.prerequisites,
        success_rate=procedure.successes / (procedure.attempts or 1),
        **procedure.model_dump(include={"id", "attempts", "successes", "replays", "mean_duration", "failure_points"}),
    )
