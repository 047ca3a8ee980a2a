"""A program's tests. On a case it must do what the labels say, and on a run what `playback` asks."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ...formats.text import compact, shorten
from ...tools.outcome import Outcome
from ...tools.tool import Tool
from ..source.program import Program
from ..source.python_text import function_name
from ..store.recording import Arguments, Labels, RecordedCall, Recording
from .dry_run import ASK_USER, Ask, DryRun, LookUp, run_dry
from .host import HandedOver
from .labels import fits_effect, fits_label
from .linking import Links
from .playback import play_back
from .showing import call_text, ending_text
from .trial import Trial

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig


def run_test(
    program: Program, recording: Recording, links: Links, look_up: LookUp | None = None, ask: Ask | None = None
) -> Trial:
    """`look_up` and `ask` fetch what the recording lacks. Only a case has a model's real replies."""
    if not recording.labels:
        return play_back(program, recording, links, look_up)
    dry_run = run_dry(program, recording, links, look_up, ask)
    fuller = recording.model_copy(update={"calls": [*recording.calls, *dry_run.fetched]})
    checked = dry_run.planned if recording.labels.effects else []
    sites = {request.site for request in checked if request.procedure == program.name}
    return Trial(fuller, _failure(dry_run, recording.labels, links), sites, dry_run=dry_run)


def read_now(tool: Tool, args: Arguments, config: "RunnableConfig | None") -> RecordedCall | None:
    if tool.asks_first or not tool.read_only:
        return None
    return recorded_call(tool, tool.check(args), tool.call(args, config))


def recorded_call(tool: Tool, args: Arguments, outcome: Outcome) -> RecordedCall:
    traits = {"ok": outcome.ok, "read_only": tool.read_only, "signature": tool.signature}
    result = outcome.value if outcome.ok else outcome.text
    return RecordedCall.model_validate({"tool": tool.name, "args": args, "result": result, **traits})


def _failure(dry_run: DryRun, labels: Labels, links: Links) -> str | None:
    """Asking a person is no failure if the labels ask for nothing that comes later. Handing over meets no label."""
    waits = dry_run.unanswered and dry_run.unanswered.tool == ASK_USER and labels.output is None
    declines = isinstance(dry_run.ending, HandedOver) and not dry_run.ending.is_crash and labels == Labels()
    if (ending := ending_text(dry_run)) and not (waits or declines):
        return ending
    faults = list(_wrong_effects(dry_run.effects, labels.effects, links)) if labels.effects is not None else []
    if labels.output is not None and not fits_label(labels.output, dry_run.output):
        got, wanted = (shorten(compact(value), 600) for value in (dry_run.output, labels.output))
        faults.append(f"it returned {got}, and the label is {wanted}")
    return "; ".join(faults) or None


def _wrong_effects(
    made: Sequence[RecordedCall], wanted: Sequence[tuple[str, Arguments]], links: Links
) -> Iterator[str]:
    left = list(made)
    for name, args in sorted(wanted, key=lambda effect: -len(effect[1])):  # a label that names less can take any call
        function = function_name(name)
        same = (c for c in left if c.tool == function and fits_effect(args, c.args, links.tools.get(function)))
        if call := next(same, None):
            left.remove(call)
        else:
            yield f"it never called {shorten(call_text(name, args), 600)}"
    yield from (f"it should not have called {shorten(call_text(call.tool, call.args), 600)}" for call in left[:10])
