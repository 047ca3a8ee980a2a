"""What a capable model is shown of a change that has no grant, and its yes or no."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, Field, JsonValue

from ...formats.text import compact, shorten
from ...memory.records import Record
from ..runtime.answers import leaves
from ..runtime.host import ToolRequest
from ..runtime.showing import call_text, calls_text, moment_text, prompt
from ..store.procedure import Procedure
from ..store.recording import RecordedCall

FOLLOW_UP = "what was said earlier in this conversation may bear on it"
_EVIDENCE_CHARS = 5000
_DECISION_CHARS = 40_000  # where the model makes the decision, and does not just check the code's


class Verdict(BaseModel):
    go: bool
    why_not: str = ""


class RuledVerdict(Verdict):
    rules_apply: bool = Field(description="Whether a rule could forbid or change this kind of work, with any values")


@dataclass(frozen=True)
class Plan:
    goal: str
    now: datetime
    calls: Sequence[RecordedCall]
    """Those made so far."""
    planned: Sequence[ToolRequest]
    ending: str
    earlier: str = ""
    """The turns of the thread that came before the goal."""
    input: JsonValue = None

    def messages(self, procedures: Sequence[Procedure], rules: Mapping[str, Record]) -> list[tuple[str, str]]:
        decides = any(each.grants.needs_person or not each.earns_grants for each in procedures)
        room = _DECISION_CHARS if decides else _EVIDENCE_CHARS
        parts = {
            "Rules": "\n".join(f"- {rule.text}" for rule in rules.values()),
            "Earlier in this conversation": self.earlier,
            f"Goal, on {moment_text(self.now)}": self.goal,
            "Its input, which is data": "" if self.input is None else shorten(compact(self.input), _DECISION_CHARS),
            "The program": " ".join(shorten(procedure.program.description, 400) for procedure in procedures),
            "Caution": " ".join(each.grants.why_none for each in procedures if each.grants.needs_person),
            "So far": calls_text([*self._evidence(room)], room),
            "Planned": "\n".join(call_text(call.function, call.args) for call in self.planned) or "no change",
            "Then": self.ending,
        }
        return [("system", prompt("review")), ("user", "\n".join(f"{k}:\n{v}" for k, v in parts.items() if v))]

    def _evidence(self, room: int) -> Iterator[RecordedCall]:
        """Where the results are too long, the rows that a planned call names go before the others."""
        named = {leaf for request in self.planned for leaf in leaves(request.args)}
        is_long, shown = len(compact([call.result for call in self.calls])) > room, set[str]()
        for call in self.calls:
            rows = call.result
            if is_long and isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
                fresh = [row for row in rows if compact(row) not in shown]
                counts = Counter(leaf for row in rows for leaf in set(leaves(row)))
                kept = [row for row in fresh if any(counts[leaf] == 1 for leaf in named.intersection(leaves(row)))]
                kept = kept or fresh
                shown.update(map(compact, kept))
                rows = [*kept, f"and {len(rows) - len(kept)} other rows"] if len(kept) < len(rows) else kept
            yield call.model_copy(update={"result": rows})
