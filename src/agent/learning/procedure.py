"""A procedure: tool calls whose arguments are slots, with the wordings that ask for it and its record so far."""

from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel, model_validator

from .experience import Cost
from .sources import Known, Origin, Result, Slot, common, describe, walk
from .wording import Wording

_MOST_WORDINGS = 50


class Step(BaseModel):
    tool: str
    signature: str
    args: dict[str, Origin]
    read_only: bool
    fields: list[str] = []
    """What its result holds."""


class Procedure(BaseModel):
    id: str
    slots: list[str]
    """Their names."""
    steps: list[Step]
    answer: Origin | None
    """None where the model words the answer from the results."""
    wordings: list[Wording]
    obstacle: str | None = None
    """Why it can only guide, and never be replayed."""
    doubt: str | None = None
    """Why one more confirmed run, with other values, is needed before it is replayed."""
    retired: bool = False
    attempts: int = 0
    successes: int = 0
    replays: int = 0
    mean_duration: float = 0
    failure_points: dict[str, int] = {}
    unaided: Cost | None = None
    """What the run cost that found it."""

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        """An imported procedure may have been edited."""
        sources = list(self.sources())
        slots_exist = all(source.slot < len(self.slots) for source in sources if isinstance(source, Slot))
        steps_exist = all(source.step < len(self.steps) for source in sources if isinstance(source, Result))
        fitting = all(len(wording.example) == len(self.slots) for wording in self.wordings)
        if not (slots_exist and steps_exist and fitting and self.steps and self.wordings):
            raise ValueError("its steps, slots and wordings do not fit together")
        return self

    @property
    def title(self) -> str:
        return min(self.wordings, key=lambda wording: (wording.refuted, not wording.confirmed)).shown(self.slots)

    @property
    def prerequisites(self) -> list[str]:
        return list(dict.fromkeys(step.tool for step in self.steps))

    @property
    def has_side_effects(self) -> bool:
        return not all(step.read_only for step in self.steps)

    @property
    def is_confirmed(self) -> bool:
        return any(wording.confirmed for wording in self.wordings)

    def sources(self) -> Iterator[object]:
        origins = [*(origin for step in self.steps for origin in step.args.values()), self.answer or ()]
        return (source for origin in origins for source in walk(origin))

    def may_replay(self, wording: Wording, agreements: int) -> bool:
        if self.retired or self.obstacle or self.doubt or wording.refuted or not wording.is_usable:
            return False
        return wording.confirmed or (not self.has_side_effects and len(wording.agreeing) >= agreements)

    def state(self, agreements: int) -> str:
        if self.retired or self.obstacle:
            return "retired" if self.retired else "example"
        return "ready" if any(self.may_replay(wording, agreements) for wording in self.wordings) else "candidate"

    def lines(self) -> list[str]:
        """Its steps, for people and for prompts."""
        tools = [step.tool for step in self.steps]
        names = Known(self.slots, [t if tools.count(t) == 1 else f"step{n}" for n, t in enumerate(tools, 1)])
        calls = [
            f"{step.tool}({', '.join(f'{name}={describe(origin, names)}' for name, origin in step.args.items())})"
            for step in self.steps
        ]
        return [*calls, f"answer {describe(self.answer, names) if self.answer else 'from the results'}"]

    def wording_like(self, wording: Wording) -> Wording:
        """Its own copy of `wording`, which is added if it is new."""
        known = next((other for other in self.wordings if other.is_like(wording)), None)
        if known is None:
            known = Wording(parts=wording.parts, example=wording.example)
            ranked = sorted(self.wordings, key=lambda other: not other.confirmed)
            self.wordings = [*ranked[: _MOST_WORDINGS - 1], known]
        return known

    def narrowed_by(self, other: "Procedure") -> "Procedure | None":
        """This procedure with only the sources that another run's also allows, or None if they are not the same."""
        if _outline(self) != _outline(other):
            return None
        narrowed = self.model_copy(deep=True)
        for mine, theirs in zip(narrowed.steps, other.steps, strict=True):
            for name, origin in theirs.args.items():
                if (shared := common(mine.args[name], origin)) is None:
                    return None
                mine.args[name] = shared
            mine.read_only = theirs.read_only
        if self.answer and other.answer:
            narrowed.answer = common(self.answer, other.answer)
            if narrowed.answer is None:
                return None
        used = {source.slot for source in narrowed.sources() if isinstance(source, Slot)}
        return narrowed if len(used) == len(self.slots) else None


def _outline(procedure: Procedure) -> object:
    calls = [(step.tool, step.signature, sorted(step.args)) for step in procedure.steps]
    return calls, len(procedure.slots), procedure.answer is None, procedure.obstacle
