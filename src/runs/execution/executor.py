"""The only place where a tool runs: validation, approval, budgets, dry runs, time-outs and the journal."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from functools import partial
from itertools import islice, takewhile

from ...errors import InputError
from ...system.background import in_thread
from ...tools.outcome import Outcome
from ...tools.tool import Tool
from .. import events as ev
from ..caller import Caller
from ..ownership.lease import Lease, Write
from ..policy import Call, CallTools
from ..reviews import objection_to_edit
from ..run import Step
from . import guards
from .budget import Budget, PauseError
from .spans import call_span, trace_outcome

Keep = Callable[[Step, Outcome], tuple[str, Write] | None]
"""Gives the episode of a finished call, if it is to have one: its id, and how to store it with the result."""

_READS_AT_ONCE = 8


class Executor:
    def __init__(
        self,
        lease: Lease,
        budget: Budget,
        tools: Mapping[str, Tool],
        caller: Caller,
        keep: Keep,
        is_model_small: Callable[[], bool],
        objection: Callable[[Step], str | None],
    ) -> None:
        """`objection` says why a call that was chosen is not to run after all."""
        self._lease, self._budget, self._tools, self._caller, self._keep = lease, budget, tools, caller, keep
        self._is_model_small, self._objection = is_model_small, objection

    def recover_secrets(self) -> None:
        """For a run that another process began. The results of these reads are not kept."""
        for step in guards.reads_with_lost_secrets(self._lease.run, self._tools):
            self._call(step, self._budget.seconds_left())

    def accept(self, move: CallTools) -> None:
        """Make a step of each call. Nothing runs yet."""
        run = self._lease.run
        for place, call in enumerate(move.calls):
            tool = self._tools.get(call.tool)
            args = _checked(tool, call.args)
            is_real = args is not None and tool is not None and (tool.read_only or not run.options.dry_run)
            decided = ev.Decided(
                step=len(run.steps) + 1,
                tool=call.tool,
                args=call.args if args is None else args,
                thought="" if place else move.thought,
                task=None if run.replaying or run.code else run.task_id,
                call_id=call.id,
                read_only=bool(tool and tool.read_only),
                signature=tool.signature if tool else "",
                optional=tool.optional(call.args) if tool else [],
                needs_approval=is_real and self._needs_approval(call, args or {}),
                is_rehearsal=call.is_rehearsal,
                server=tool.server if tool else None,
                stamp=tool.stamp(args) if tool and tool.stamp and args else None,
            )
            self._lease.note(decided)

    def advance(self) -> None:
        """Take the first open step further. Reads that stand together run together; all else runs in order."""
        steps = self._lease.run.open_steps
        if not steps[0].begun:
            require = self._budget.require_call if steps[0].is_programs else self._budget.require_step
            require()
        if steps[0].awaits_approval:
            self._lease.note(self._review(steps[0]))
        elif refusal := self._refusal(steps[0]):
            self._lease.note(refusal)
        elif steps[0].decided.read_only:
            more = takewhile(self._is_plain_read, steps[1:])
            self._read([steps[0], *islice(more, max(0, min(_READS_AT_ONCE, self._budget.steps_left) - 1))])
        else:
            self._change(steps[0])

    def _needs_approval(self, call: Call, args: ev.Arguments) -> bool:
        run, tool = self._lease.run, self._tools[call.tool]
        if call.is_doubtful or tool.needs_permission(args):
            return True
        # Code that the model called, with arguments of its own, is its choice too.
        is_models_choice = run.replaying is None or run.replaying.call_id is not None
        return is_models_choice and not tool.read_only and (not run.options.model_may_act or self._is_model_small())

    def _review(self, step: Step) -> ev.Reviewed:
        tool = self._tools.get(step.tool)
        is_approved = self._lease.run.options.approves(step.tool) and not (tool and tool.always_asks)
        reply = True if is_approved else None
        if reply is None and (approve := self._caller.approve):
            with self._lease.waiting():
                edited = approve(step.tool, dict(step.args))
            if isinstance(edited, Mapping):
                if problem := objection_to_edit(tool, dict(edited)):
                    raise PauseError("waiting", f"The call of {step.tool} still needs an approval. {problem}")
                return ev.Reviewed(step=step.number, decision="edit", args=dict(edited))
            reply = edited
        if reply is None:
            raise PauseError("waiting", f"The call of {step.tool} needs an approval.")
        return ev.Reviewed(step=step.number, decision="approve" if reply is True else "reject")

    def _refusal(self, step: Step) -> ev.Called | None:
        """The outcome of a step that is not to run."""
        ended, tool = partial(ev.Called, step=step.number), self._tools.get(step.tool)
        if step.reviewed and step.reviewed.decision == "reject":
            note = f" They said: {step.reviewed.note}" if step.reviewed.note else ""
            return ended(outcome="rejected", text=f"The user rejected this call. It did not run.{note}")
        if step.begun and not step.decided.read_only:
            text = f"This call of {step.tool} was cut off, so its outcome is unknown. It is not repeated."
            return ended(outcome="unknown", text=text)
        if tool is None or tool.read_only < step.decided.read_only:  # a resume may bring other tools
            return ended(outcome="invalid", text=f"The tool {step.tool} is not available.")
        if problem := guards.objection(self._lease.run, step, tool, self._tools) or self._objection(step):
            return ended(outcome="invalid", text=problem)
        if self._lease.run.options.dry_run and not step.decided.read_only:
            return ended(
                outcome="planned", text="This is a dry run, so the call was only noted. Go on as if it had run."
            )
        return None

    def _is_plain_read(self, step: Step) -> bool:
        return step.decided.read_only and not step.awaits_approval and self._refusal(step) is None

    def _read(self, steps: Sequence[Step]) -> None:
        self._lease.note(*(ev.Calling(step=step.number) for step in steps))
        # A read may be repeated, so its intent need not be stored. Results are, and what a person or a model decided.
        if steps[0].number > 1 or any(step.decided.call_id or step.reviewed for step in steps):
            self._lease.commit()
        self._lease.publish()
        for step, outcome, seconds in self._outcomes(steps, self._budget.seconds_left()):
            self._record(step, outcome, seconds)
            if len(steps) > 1:  # a lone result is stored with what comes of it, before anything else is called or asked
                self._lease.commit()

    def _change(self, step: Step) -> None:
        self._lease.look_for_stop()
        seconds = self._budget.seconds_left()
        self._lease.commit(ev.Calling(step=step.number))
        self._record(*self._call(step, seconds))
        self._lease.commit()

    def _outcomes(self, steps: Sequence[Step], seconds: float) -> Iterator[tuple[Step, Outcome, float]]:
        if len(steps) == 1:
            return iter([self._call(steps[0], seconds)])
        return (done.result() for done in as_completed([in_thread(partial(self._call, s, seconds)) for s in steps]))

    def _call(self, step: Step, seconds: float) -> tuple[Step, Outcome, float]:
        started, tool = time.monotonic(), self._tools[step.tool]
        with call_span(step) as span:
            outcome = tool.call(step.args, self._caller.config, timeout=seconds, loop=self._caller.loop)
            trace_outcome(span, outcome)
        return step, outcome, time.monotonic() - started

    def _record(self, step: Step, outcome: Outcome, seconds: float) -> None:
        episode, storing = self._keep(step, outcome) or (None, None)
        called = ev.Called(
            step=step.number,
            outcome="ok" if outcome.ok else "unknown" if outcome.unknown else "error",
            text=outcome.text,
            value=None if outcome.value == outcome.text != "null" else outcome.value,  # "null" alone reads as None
            duration=round(seconds, 3),
            episode=episode,
            images=list(outcome.images),
        )
        self._lease.note(called, also=storing)


def _checked(tool: Tool | None, args: ev.Arguments) -> ev.Arguments | None:
    """The arguments as the tool takes them, or None for bad ones, which `advance` reports."""
    try:
        return tool.check(args) if tool else None
    except InputError:
        return None
