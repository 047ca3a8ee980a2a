"""May this call run now?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...errors import InputError
from ...formats.text import shorten
from ...memory.language.words import content_terms
from ...memory.profile import standing_rules
from ...system import clock
from ...tools.tool import Tool
from ..runtime.asking import Model
from ..runtime.host import ToolRequest
from ..runtime.linking import signatures
from ..source.edits import is_same_code
from ..source.program import read_source
from ..store.basis import basis_now
from ..store.grants import ANSWER, NEW_RULE, NOTE, Basis, Grants, is_note
from ..store.library import Library
from ..store.procedure import Procedure
from .retirement import may_earn_grants
from .review import Plan, RuledVerdict, Verdict


@dataclass(frozen=True)
class Gate:
    """For one run. It reads the store each time, since a verdict, a rule or an edit may come at any moment."""

    library: Library
    model: Model
    tools: Mapping[str, Tool]
    id: str
    sources: Sequence[str]
    """The code that is running: the procedure's own, then that of the procedures which it calls."""
    dry_run: bool = False

    def why_not(self, change: ToolRequest | None) -> str | None:
        """Why this change, or with None the answer, needs a review. Raises InputError if no review can allow it."""
        running = self._running()
        for procedure, now in running:
            if procedure.retired:
                raise InputError(f"{procedure.name} is retired: {procedure.reason}")
            if changed := procedure.grants.changed_document(now):
                raise InputError(f"{changed}, so read that again")
            if not self.dry_run and (notes := [name.removeprefix(NOTE) for name in now.documents if is_note(name)]):
                self.library.store.uses.note(notes, times=0)  # what it rests on must not fade
        for procedure, now in running:
            if change is None:
                reason = self._why_not_answer(procedure, now)
            else:
                reason = procedure.grants.lacking(change.site if change.procedure == procedure.name else ANSWER, now)
            if reason:
                return f"{procedure.name} has no grant, since {reason}"
        return None

    def review(self, plan: Plan, *, counts: bool) -> Verdict:
        """Ask the model. Three times yes in a row, in runs that count, grant a site."""
        running, rules = self._running(), standing_rules(self.library.store)
        has_new_rules = any(procedure.grants.new_rules(now) for procedure, now in running)
        messages = plan.messages([procedure for procedure, _ in running], rules)
        verdict = self.model.judge(messages, RuledVerdict if has_new_rules else Verdict)
        if self.dry_run or (verdict.go and not counts):
            return verdict
        for seen, now in (pair for pair in running if pair[0].id):
            sites = {request.site for request in plan.planned if request.procedure == seen.name} or {ANSWER}
            with self.library.changing(seen.id) as procedure:
                if procedure.version == seen.version:
                    new_rules = {rule: rules[rule].text for rule in procedure.grants.new_rules(now) if rule in rules}
                    _weigh(procedure.grants, new_rules, verdict)
                    self._count(procedure, sites, now, verdict)
        return verdict

    def _why_not_answer(self, procedure: Procedure, now: Basis) -> str | None:
        """An answer changes nothing, so only a known gap in the code, or a new rule on its subject, holds it up."""
        if procedure.grants.needs_person:
            return procedure.grants.why_none
        if not (new := procedure.grants.new_rules(now)):
            return None
        program, rules = procedure.program, standing_rules(self.library.store)
        subject = set(content_terms(" ".join([program.description, *program.calls]).replace("_", " ")))
        may_apply = any(subject.intersection(content_terms(rules[rule].text)) for rule in new if rule in rules)
        return NEW_RULE if may_apply and self.model.is_capable else None

    def _count(self, procedure: Procedure, sites: set[str], now: Basis, verdict: Verdict) -> None:
        if may_earn_grants(self.library, procedure) and not self.library.store.settings.learning.trust_needs_person:
            before = set(procedure.grants.sites)
            procedure.grants.count_review(sites, now, is_yes=verdict.go)
            if procedure.grants.sites.keys() - before:
                procedure.verified_at = clock.now()

    def _running(self) -> list[tuple[Procedure, Basis]]:
        procedures = [self._as_stored(source, is_first=not place) for place, source in enumerate(self.sources)]
        return [(procedure, basis_now(self.library.store, procedure)) for procedure in procedures]

    def _as_stored(self, source: str, *, is_first: bool) -> Procedure:
        program = read_source(source)
        if not (found := self.library.with_ids([self.id]) if is_first else self.library.named([program.name])):
            raise InputError(f"{program.name} is gone")
        procedure = found[0]
        if not is_same_code(procedure.source, source):
            none = Grants(why_none="it has been changed since this run began", needs_person=True)
            return procedure.model_copy(update={"id": "", "source": source, "grants": none})
        seen = signatures(program, self.tools)
        if not (self.dry_run or seen.items() <= procedure.signatures.items()):
            with self.library.changing(procedure.id) as stored:
                stored.see_tools(seen)
        procedure.see_tools(seen)
        return procedure


def _weigh(grants: Grants, new_rules: Mapping[str, str], verdict: Verdict) -> None:
    """A rule that applies leaves it to a person: three small refunds show nothing about a rule against large ones."""
    if not (new_rules and isinstance(verdict, RuledVerdict)):
        return
    if verdict.rules_apply:
        grants.withhold(f"a rule applies to it: {shorten(next(iter(new_rules.values())), 200)}")
    if verdict.rules_apply or verdict.go:
        grants.weighed += new_rules
