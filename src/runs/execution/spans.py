"""Runs and calls as OpenTelemetry spans."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...formats.text import compact
from ...settings.secrets import redact
from ...system.tracing import Span, span
from ...tools.outcome import Outcome
from ..ownership.lease import Lease
from ..run import Step


@contextmanager
def run_span(lease: Lease, agent: str, provider: str, model: str) -> Iterator[None]:
    """For one owner's part of a run, with what was spent in that part."""
    run, before = lease.run, lease.usage
    attributes = {
        "gen_ai.agent.name": agent,
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        "gen_ai.conversation.id": run.thread,
        "pengenuity.run.id": run.id,
        "pengenuity.trigger": run.trigger,
    }
    with span("invoke_agent", agent, attributes) as current:
        yield
        run, usage = lease.run, lease.usage
        current.set(
            {
                "gen_ai.usage.input_tokens": usage.input_tokens - before.input_tokens,
                "gen_ai.usage.output_tokens": usage.output_tokens - before.output_tokens,
                "pengenuity.cost": None if usage.cost is None else usage.cost - (before.cost or 0),
                "pengenuity.run.status": run.status,
                "pengenuity.procedure": run.first_replay.name if run.first_replay else None,
            }
        )
        if run.status not in ("completed", "waiting"):
            current.fail(run.status)


@contextmanager
def call_span(step: Step) -> Iterator[Span]:
    attributes = {
        "gen_ai.tool.name": step.tool,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": step.decided.call_id,
    }
    with span("execute_tool", step.tool, attributes) as current:
        current.set_content("gen_ai.tool.call.arguments", lambda: redact(compact(step.args)))
        yield current


def trace_outcome(current: Span, outcome: Outcome) -> None:
    if outcome.ok:
        current.set_content("gen_ai.tool.call.result", lambda: redact(outcome.text))
    else:
        current.fail("unknown" if outcome.unknown else "error")
