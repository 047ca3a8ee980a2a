"""Finding the procedure that fits a goal, and running it again with the goal's values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from ...memory.store.store import Store
from ...tools.tool import Tool
from .paraphrase import Paraphrase, Paraphrases
from .procedure import Procedure
from .sources import Known, UnresolvedError, resolve
from .values import as_text, occurs
from .wording import Wording, branches

Confirm = Callable[[Procedure, Paraphrase], list[str] | None]
"""Asks whether a new wording means the same. Gives the slots' values if it does."""

_CLEAR_LEAD = 0.1


class Replay(BaseModel):
    """A procedure with one goal's values."""

    procedure: Procedure
    wording: Wording
    values: list[str]

    def call(self, results: Sequence[Any], tools: Mapping[str, Tool]) -> tuple[str, dict[str, Any]]:
        """The call after those that gave `results`. Raises UnresolvedError."""
        step = self.procedure.steps[len(results)]
        if step.tool not in tools or tools[step.tool].signature != step.signature:
            raise UnresolvedError(f"the signature of {step.tool} has changed")
        return step.tool, {name: resolve(origin, Known(self.values, results)) for name, origin in step.args.items()}

    def answer(self, results: Sequence[Any]) -> str | None:
        """The answer, unless a model must word it. Raises UnresolvedError."""
        return as_text(resolve(self.procedure.answer, Known(self.values, results))) if self.procedure.answer else None


class Matcher:
    def __init__(self, store: Store, tools: Mapping[str, Tool]) -> None:
        self._store = store
        self._tools = tools
        self._paraphrases = Paraphrases(store.embeddings, {name: tool.description for name, tool in tools.items()})

    def find(self, goal: str, procedures: Sequence[Procedure], confirm: Confirm) -> Replay | None:
        usable = [self._with_present_effects(p) for p in procedures if set(p.prerequisites) <= self._tools.keys()]
        known = [
            Replay(procedure=procedure, wording=wording, values=values)
            for procedure in usable
            for wording in procedure.wordings
            if (values := wording.read(goal)) is not None
        ]
        if known and (best := self._best(known)):
            return best
        # A procedure that knows this wording and may not be replayed on it is not tried under another.
        barred = {replay.procedure.id for replay in known if replay.wording.refuted or replay.procedure.retired}
        return None if branches(goal) else self._in_new_words(goal, [p for p in usable if p.id not in barred], confirm)

    def _with_present_effects(self, procedure: Procedure) -> Procedure:
        for step in procedure.steps:
            step.read_only = self._tools[step.tool].read_only
        return procedure

    def _best(self, known: list[Replay]) -> Replay | None:
        agreements = self._store.settings.learning.agreements
        ready = [replay for replay in known if replay.procedure.may_replay(replay.wording, agreements)]
        if not any(replay.wording.confirmed for replay in ready):
            # Unchecked runs agree only if none of them went another way.
            standing = [replay for replay in known if not (replay.wording.refuted or replay.procedure.retired)]
            ready = ready if len(standing) == 1 else []

        def merit(replay: Replay) -> tuple[Any, ...]:
            procedure = replay.procedure
            is_current = all(self._tools[step.tool].signature == step.signature for step in procedure.steps)
            rate = (procedure.successes + 1) / (procedure.attempts + 2)
            return replay.wording.confirmed, is_current, len(replay.wording.text), rate, -len(list(procedure.sources()))

        return max(ready, key=merit, default=None)

    def _in_new_words(self, goal: str, procedures: Sequence[Procedure], confirm: Confirm) -> Replay | None:
        agreements, found = self._store.settings.learning.agreements, []
        for procedure in procedures:
            wordings = [w for w in procedure.wordings if w.confirmed and procedure.may_replay(w, agreements)]
            if wordings and not procedure.has_side_effects:
                paraphrase = self._paraphrases.compare(goal, procedure, wordings)
                found += [(paraphrase, procedure, wordings[0])] if paraphrase else []
        found.sort(key=lambda entry: -entry[0].closeness)
        if not found or (len(found) > 1 and found[0][0].closeness - found[1][0].closeness < _CLEAR_LEAD):
            return None
        paraphrase, procedure, known = found[0]
        values = paraphrase.values if paraphrase.is_clear and paraphrase.values else confirm(procedure, paraphrase)
        if values is None or len(values) != len(procedure.slots):
            return None
        if not all(occurs(value, goal) and known.fits(slot, value) for slot, value in enumerate(values)):
            return None
        wording = Wording.of(goal, values)
        return Replay(procedure=procedure, wording=wording, values=values) if wording.is_usable else None
