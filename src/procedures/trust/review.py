"""Before a side effect that is not trusted yet: what the program plans, and a capable model's yes or no."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from pydantic import BaseModel, Field

from ...errors import InputError
from ...formats.text import compact, shorten
from ...memory.language.words import content_terms
from ...memory.profile import standing_rules
from ...memory.records import Record
from ...tools.tool import Tool
from ..runtime.answers import leaves
from ..runtime.asking import Model
from ..runtime.host import ToolRequest
from ..runtime.linking import Links, link
from ..runtime.showing import calls_text, moment_text, prompt
from ..runtime.testing import call_text
from ..source.edits import is_same_code
from ..source.program import read_source
from ..store.library import Library
from ..store.procedure import NEW_RULE, Procedure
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

    def messages(self, procedures: Sequence[Procedure], rules: Mapping[str, Record]) -> list[tuple[str, str]]:
        room = _DECISION_CHARS if any(procedure.is_held for procedure in procedures) else _EVIDENCE_CHARS
        parts = {
            "Rules": "\n".join(f"- {rule.text}" for rule in rules.values()),
            "Earlier in this conversation": self.earlier,
            f"Goal, on {moment_text(self.now)}": self.goal,
            "The program": " ".join(shorten(procedure.program.description, 400) for procedure in procedures),
            "So far": calls_text([*self._evidence(room)], room),
            "Planned": "\n".join(call_text(call.function, call.args) for call in self.planned) or "no change",
            "Then": self.ending,
        }
        return [("system", prompt("go_ahead")), ("user", "\n".join(f"{k}:\n{v}" for k, v in parts.items() if v))]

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
                rows = [*kept, *[f"and {len(rows) - len(kept)} other rows"] * (len(kept) < len(rows))]
            yield call.model_copy(update={"result": rows})


def note_changed_tools(library: Library, procedure: Procedure, links: Links) -> Procedure:
    """A procedure whose tools take other arguments now is a draft again."""
    signatures = links.signatures(procedure.program)
    if signatures.items() <= procedure.signatures.items():
        return procedure
    with library.changing(procedure.id) as procedure:
        if changed := procedure.changed_tools(signatures):
            procedure.distrust(f"the tool {changed[0]} has changed")
            procedure.sites = {}  # a run that took another branch shows nothing about the call of this tool
        procedure.signatures |= signatures
    return procedure


class Standing:
    """How far the procedures of one run are trusted: the one that it began with, and those which that one calls."""

    def __init__(self, library: Library, procedures: Sequence[Procedure]) -> None:
        self._library, self._procedures = library, {each.name: each for each in procedures}

    @classmethod
    def current(cls, library: Library, id: str, sources: Sequence[str], tools: Mapping[str, Tool]) -> "Standing":
        """As they stand now. Code that is no longer the stored one has no trust."""
        procedures = []
        for place, source in enumerate(sources):
            stored = library.named([read_source(source).name]) if place else library.with_ids([id])
            procedure = stored[0] if stored else Procedure(source=source, author="model", objections={"": "it is gone"})
            if stored and is_same_code(procedure.source, source):
                procedure = note_changed_tools(library, procedure, link(procedure.program, tools, library))
            elif stored:
                changed = {"id": "", "source": source, "doubt": "it has been changed since this run began"}
                procedure = procedure.model_copy(update=changed)
            procedures.append(procedure)
        return cls(library, procedures)

    def require_not_retired(self) -> None:
        if retired := next((each for each in self._procedures.values() if each.state == "retired"), None):
            raise InputError(f"{retired.name} is retired: {retired.reason}")

    def doubt_about(self, request: ToolRequest) -> str | None:
        """Why this side effect may not run unattended."""
        for procedure in self._procedures.values():
            if procedure.doubt or self._new_rules(procedure):
                return f"{procedure.name} is a draft, since {procedure.doubt or NEW_RULE}"
        is_proven = self._procedures[request.procedure].may_act_at(request.site)
        return None if is_proven else f"no confirmed run of {request.procedure} has made this call"

    def doubt_about_answer(self, model: Model) -> str | None:
        """An answer alone changes nothing, so only a rule on its subject, or a known gap in the code, holds it up."""
        for procedure in self._procedures.values():
            if procedure.is_held:
                return procedure.doubt
            if rules := self._new_rules(procedure):
                program = procedure.program
                subject = set(content_terms(" ".join([program.description, *program.calls]).replace("_", " ")))
                if any(subject.intersection(content_terms(rule.text)) for rule in rules) and model.is_capable:
                    return NEW_RULE
        return None

    def vet(self, plan: Plan, model: Model, *, counts: bool) -> Verdict:
        procedures = list(self._procedures.values())
        asked = RuledVerdict if any(map(self._new_rules, procedures)) else Verdict
        verdict = model.judge(plan.messages(procedures, self._rules), asked)
        for known in (each for each in procedures if each.id and (counts or not verdict.go)):
            sites = {request.site for request in plan.planned if request.procedure == known.name}
            with self._library.changing(known.id) as procedure:
                if procedure.version == known.version:
                    self._note(procedure, sites, verdict)
        return verdict

    def _note(self, procedure: Procedure, sites: set[str], verdict: Verdict) -> None:
        """A rule that applies keeps it a draft: three small refunds show nothing about a rule against large ones."""
        if isinstance(verdict, RuledVerdict) and (new := self._new_rules(procedure)):
            if verdict.rules_apply:
                procedure.distrust(f"a rule applies to it: {shorten(new[0].text, 200)}", hold=True)
            if verdict.rules_apply or verdict.go:
                procedure.rules = list(self._rules)
        if not self._library.store.settings.learning.trust_needs_person:
            procedure.count_go_ahead(sites, given=verdict.go)

    def _new_rules(self, procedure: Procedure) -> list[Record]:
        return [rule for mark, rule in self._rules.items() if mark not in procedure.rules]

    @cached_property
    def _rules(self) -> dict[str, Record]:
        return standing_rules(self._library.store)
