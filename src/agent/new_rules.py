"""A rule that is made while a run waits is weighed before the changes that the model had queued."""

from ..memory.profile import standing_rules
from ..memory.store.store import Store
from ..runs.run import Run, Step

_UNWEIGHED = "It did not run, since the user has made a rule after you chose it. Call it again if the rules allow it."


def rule_marks(store: Store, run: Run) -> tuple[str, ...]:
    return tuple(standing_rules(store)) if run.options.use_memory else ()


def objection(store: Store, run: Run, step: Step) -> str | None:
    """A person's approval of this very call stands. A procedure answers to its own grants."""
    if step.decided.read_only or run.replaying or (step.reviewed and not run.options.approves(step.tool)):
        return None
    return None if set(rule_marks(store, run)) <= set(run.rules_seen) else _UNWEIGHED
