"""Each call's reward, for the action statistics, and the outcomes that stand out enough to be kept for ever."""

import math
from collections.abc import Iterator

from ...memory.actions import Actions, Figures
from ...memory.records import Record, Source
from ...memory.store.store import Store
from ...memory.store.transaction import Prepared
from ...settings.learning import LearningSettings
from ...text import digest, shorten
from .experience import Call, Experience

_ENOUGH = 5  # rewards of an action before one can stand out from them
_LEAST_DEVIATION = 0.2


def reward(call: Call, experience: Experience) -> float:
    if not call.ok:
        return 0
    if experience.refuted or experience.answer is None:
        return 0.25
    return 1 if experience.confirmed else 0.75


def record_rewards(store: Store, experience: Experience) -> None:
    fresh = list(enumerate(experience.calls))[experience.earlier_calls :]
    rewards = {f"{experience.run_id}:{number}": (call.tool, reward(call, experience)) for number, call in fresh}
    if not rewards:
        return
    actions = Actions(store)
    figures, settings = actions.figures(), store.settings.learning
    events = {*_near_miss(experience, settings)}
    for tool, value in rewards.values():
        events.update(_outliers(tool, value, figures.get(tool, Figures()), settings))
    actions.record(rewards)
    if events:
        with store.write() as transaction:
            transaction.put([Prepared(_episode(experience, *event), None) for event in sorted(events)])


def _near_miss(experience: Experience, settings: LearningSettings) -> Iterator[tuple[str, str, float]]:
    failures = sum(not call.ok for call in experience.calls) + experience.attempt - 1
    tries = len(experience.calls) + experience.attempt - 1
    if experience.answer and not experience.refuted and failures > 1 and failures / tries >= settings.near_miss:
        yield "near_miss", f"Near miss: it succeeded after {failures} failures in {tries} tries", -0.5


def _outliers(tool: str, value: float, past: Figures, settings: LearningSettings) -> Iterator[tuple[str, str, float]]:
    if past.count < _ENOUGH:
        return
    if value >= past.best + settings.breakthrough:
        yield "breakthrough", f"Breakthrough: {tool} earned {value:g}, and never more than {past.best:g} before", 1
    elif abs(value - past.mean) >= settings.surprise * max(math.sqrt(past.variance), _LEAST_DEVIATION):
        yield "surprise", f"Surprise: {tool} earned {value:g}, against a mean of {past.mean:.2f}", value - past.mean


def _episode(experience: Experience, type: str, what: str, valence: float) -> Record:
    return Record(
        id=f"{type}-{digest(experience.run_id, what, length=10)}",
        kind="episodic",
        type=type,
        origin="agent",
        layer="long",
        importance=0.9,
        text=f"{what}. The goal: {shorten(experience.goal, 300)}",
        sources=[Source(run=experience.run_id)],
        details={"valence": valence, "verified": True},
    )
