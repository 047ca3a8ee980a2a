"""In any order of events, no change runs without a grant or a review, and only a person lifts a retirement."""

from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from pengenuity import Agent, Memory
from pengenuity.errors import ConflictError
from pengenuity.memory.internals import store_of
from pengenuity.procedures.store.library import Library
from pengenuity.procedures.trust import decisions
from pengenuity.tools.toolbox import tool_set
from tests.support.lending import Lending

FINE = '''
def fine(member: str):
    """Examples:
        Fine [M-1](member)
    """
    return charge(member=member, amount={})
'''
GOALS = {"person": "Fine M-2", "tracer": "Bill M-2"}
AMOUNTS, PICKS, AUTHORS = st.sampled_from([11, 12, 13]), st.integers(0, 5), st.sampled_from(list(GOALS))
SIDES = st.sampled_from([0, 0, 1])
NAMESPACES = count()


def code_of(procedure):
    """The versions here differ only in their amount."""
    return procedure.id, int(procedure.source.split("amount=")[1][:2])


class Side:
    """One store, and what its user can tell from what has happened, without looking at any grant."""

    def __init__(self, memory):
        self.memory, self.lending = memory.in_namespace(f"n{next(NAMESPACES)}"), Lending()
        self.agent, self.library = Agent(tools=self.lending.tools, memory=self.memory), Library(store_of(self.memory))
        self.tools = tool_set(self.lending.tools, self.memory)
        self.vouched, self.yeses, self.retired, self.runs = set(), Counter(), defaultdict(set), []

    def pick(self, number):
        found = self.library.all()
        return found[number % len(found)]

    def vouch(self, procedure):
        self.vouched.add(code_of(procedure))
        self.retired[procedure.id].clear()


class Trust(RuleBasedStateMachine):
    def __init__(self, memory, brain):
        super().__init__()
        self.sides, self.brain = [Side(memory), Side(memory)], brain

    @initialize(trust=st.booleans())
    def begin(self, trust):
        for amount in (11, 12):
            self.edit(0, amount), self.teach(0, amount)
        self.deploy(0, trust)

    @rule(side=SIDES, amount=AMOUNTS)
    def teach(self, side, amount):
        self.sides[side].agent.teach("Bill M-1", [("charge", {"member": "M-1", "amount": amount}, "ok")], "ok")

    @rule(side=SIDES, amount=AMOUNTS)
    def edit(self, side, amount):
        side = self.sides[side]
        before = side.library.holder_of("fine")
        after = decisions.add_procedure(side.library, FINE.format(amount), side.tools, drop_tests=True)
        if before is None or code_of(before) != code_of(after):
            side.vouch(after)

    @rule(side=SIDES, pick=PICKS)
    def approve(self, side, pick):
        side = self.sides[side]
        procedure = side.pick(pick)
        side.agent.approve_procedure(procedure.id)
        side.vouch(procedure)
        result = side.agent.run_procedure(procedure.id, member="M-2")
        assert (result.replayed, result.usage.model_calls) == (True, 0)
        side.runs.append((result.run_id, procedure, False))

    @rule(side=SIDES, pick=PICKS)
    def retire(self, side, pick):
        side = self.sides[side]
        side.retired[decisions.retire(side.library, side.pick(pick).id).id].add("by hand")

    @rule(side=SIDES, pick=PICKS, amount=AMOUNTS)
    def try_every_way_round_a_retirement(self, side, pick, amount):
        self.retire(side, pick)
        self.roll_back(side, pick), self.teach(side, amount), self.deploy(1 - side, trust=True)

    @rule(side=SIDES, pick=PICKS)
    def roll_back(self, side, pick):
        side = self.sides[side]
        if (procedure := side.pick(pick)).version > 1:
            decisions.roll_back(side.library, procedure.id)

    @rule(side=SIDES, pick=PICKS, verdict=st.sampled_from(["good", "bad"]))
    def rate(self, side, pick, verdict):
        side = self.sides[side]
        if side.runs:
            run, procedure, is_dry = side.runs[-1 - pick % len(side.runs)]
            side.agent.feedback(run, verdict)
            if verdict == "bad":
                side.retired[procedure.id].add(run)
            else:
                side.retired[procedure.id].discard(run)
                if procedure.author != "tracer" and not is_dry:
                    side.vouched.add(code_of(procedure))

    @rule(side=SIDES, trust=st.booleans())
    def deploy(self, side, trust):
        source, target = self.sides[side], self.sides[1 - side]
        source.memory.export("deployed.jsonl", procedures_only=True)
        with suppress(ConflictError):
            target.memory.import_("deployed.jsonl", trust=trust)
            for id, reasons in source.retired.items():
                target.retired[id] |= reasons
            if trust:
                target.vouched |= source.vouched
        for author in GOALS:
            self.run(1 - side, author, go=False, times=1)

    @rule(side=SIDES, author=AUTHORS)
    def dry_run(self, side, author):
        side = self.sides[side]
        before = [(each, side.library.figures(each.id)) for each in side.library.all()], len(side.lending.effects)
        self._run(side, author, dry_run=True)
        assert before == (
            [(each, side.library.figures(each.id)) for each in side.library.all()],
            len(side.lending.effects),
        )

    @rule(side=SIDES, author=AUTHORS, go=st.booleans(), times=st.integers(1, 4))
    def run(self, side, author, go, times):
        side = self.sides[side]
        for _ in range(times):
            self.brain.verdict, self.brain.vetting[:], side.lending.effects[:] = {"go": go}, [], []
            procedure = self._run(side, author, dry_run=False)
            if side.lending.effects:
                assert not side.retired[procedure.id]
                assert go if self.brain.vetting else code_of(procedure) in side.vouched
            if self.brain.vetting:
                code = code_of(procedure)
                side.yeses[code] = side.yeses[code] + 1 if go else 0
                if side.yeses[code] >= 3 and procedure.author != "tracer":
                    side.vouched.add(code)

    @invariant()
    def a_retirement_stands_until_a_person_lifts_it(self):
        for side in self.sides:
            assert all((each.trust == "retired") == bool(side.retired[each.id]) for each in side.library.all())

    def _run(self, side, author, dry_run):
        *events, result = side.agent.stream(GOALS[author], dry_run=dry_run)
        procedure = next((side.library.get(event.procedure) for event in events if event.type == "replaying"), None)
        if result.replayed:
            side.runs.append((result.run_id, procedure, dry_run))
        return procedure


def test_no_order_of_events_gets_round_trust(brain):
    with Memory(embeddings="none") as memory:
        run_state_machine_as_test(
            lambda: Trust(memory, brain), settings=settings(max_examples=15, stateful_step_count=20)
        )
