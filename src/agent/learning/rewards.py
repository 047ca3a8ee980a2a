"""Each call's reward, for the action statistics, and the outcomes that stand out enough to be kept for ever."""

import math
from collections.abc import Iterator

from ...formats.text import digest, shorten
from ...memory.actions import Actions, Figures
from ...memory.records import Record, Source
from ...memory.store.store import Store
from ...memory.store.transaction import Prepared
from ...runs.run import Step
from ...settings.learning import LearningSettings
from .attempt import Attempt

_ENOUGH = 5  # rewards of an action before one can stand out from them
_LEAST_DEVIATION = 0.2


def reward(step: Step, attempt: Attempt) -> float:
    if not step.ok:
        return 0
    if not attempt.ended_well:
        return 0.25
    return 1 if attempt.confirmed else 0.75


def record_rewards(store: Store, attempt: Attempt) -> None:
    rewards = {f"{attempt.run.id}:{step.number - 1}": (step.tool, reward(step, attempt)) for step in attempt.steps}
    if not rewards:
        return
    actions = Actions(store)
    figures, settings = actions.figures(), store.settings.learning
    events = {*_near_miss(attempt, settings)}
    for tool, value in rewards.values():
        events.update(_outliers(tool, value, figures.get(tool, Figures()), settings))
    actions.record(rewards)
    if events:
        with store.write() as transaction:
            transaction.put([Prepared(_episode(attempt, *event), None) for event in sorted(events)])


def _near_miss(attempt: Attempt, settings: LearningSettings) -> Iterator[tuple[str, str, float]]:
    failures = sum(not step.ok for step in attempt.run.steps) + attempt.number - 1
    tries = len(attempt.run.steps) + attempt.number - 1
    if attempt.ended_well and failures > 1 and failures / tries >= settings.near_miss:
        yield "near_miss", f"Near miss: it succeeded after {failures} failures in {tries} tries", -0.5


def _outliers(tool: str, value: float, past: Figures, settings: LearningSettings) -> Iterator[tuple[str, str, float]]:
    if past.count < _ENOUGH:
        return
    if value >= past.best + settings.breakthrough:
        yield "breakthrough", f"Breakthrough: {tool} earned {value:g}, and never more than {past.best:g} before", 1
    elif abs(value - past.mean) >= settings.surprise * max(math.sqrt(past.variance), _LEAST_DEVIATION):
        yield "surprise", f"Surprise: {tool} earned {value:g}, against a mean of {past.mean:.2f}", value - past.mean


def _episode(attempt: Attempt, type: str, what: str, valence: float) -> Record:
    return Record(
        id=f"{type}-{digest(attempt.run.id, what, length=10)}",
        kind="episodic",
        type=type,
        origin="agent",
        layer="long",
        importance=0.9,
        text=f"{what}. The goal: {shorten(attempt.run.goal, 300)}",
        sources=[Source(run=attempt.run.id)],
        details={"valence": valence, "verified": True},
    )
