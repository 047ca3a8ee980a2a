"""What the model is told of its snippet. The results that the code read stay out of it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...formats.text import cut, shorten
from ...procedures.runtime.host import Ending, Finished, HandedOver
from ...procedures.runtime.showing import call_text, prompt
from ...runs import events as ev
from ...runs.run import Step
from ...tools.shapes import shapes_of
from ..context.loop_tools import CODE_OUTPUT_CHARS

_CALLS_SHOWN = 5


def result_text(ending: Ending, steps: Sequence[Step], left_out: int) -> str:
    value = ending.answer if isinstance(ending, Finished) and ending.value is not None else ""
    output = cut(f"{ending.printed.rstrip()}\n{value}".strip(), CODE_OUTPUT_CHARS, "Print less.")
    if not isinstance(ending, Finished):
        output += f"\n{'Error' if ending.is_crash else 'It stopped'}: {ending.reason}"
    changes = [step for step in steps if not step.decided.read_only]
    return "\n".join([output.lstrip() or "(no output)", *_changes(changes, left_out)])


def advice(ending: HandedOver, steps: Sequence[Step], *, explains_sandbox: bool) -> Iterator[str]:
    """What mending takes: how far the changes got, and the shapes of the results."""
    if made := [step for step in steps if step.ok and not step.decided.read_only]:
        last = shorten(call_text(made[-1].tool, made[-1].args), 300)
        yield f"The last change was {last}. Mended code may make these same calls again: they will be skipped."
    if ending.is_crash:
        for tool, shape in shapes_of((step.tool, step.value) for step in steps if step.ok).items():
            yield f"{tool} returns {shape}"
        if explains_sandbox:
            yield prompt("sandbox")


def plan_text(planned: Sequence[ev.PlannedCall], max_changes: int, *, is_whole: bool) -> str:
    counts = ", ".join(f"{count} of {tool}" for tool, count in Counter(call.tool for call in planned).items())
    return "\n".join(
        [
            f"No change was made. The code plans {'' if is_whole else 'at least '}{len(planned)} changes ({counts}), "
            f"and max_changes is {max_changes}. The first are:",
            *(shorten(call_text(call.tool, call.args), 300) for call in planned[:_CALLS_SHOWN]),
            "If that is what the goal needs, run it again with a higher max_changes.",
        ]
    )


def _changes(changes: Sequence[Step], left_out: int) -> Iterator[str]:
    noted = sum(step.outcome == "planned" for step in changes)
    if noted:
        yield f"Changes noted: {noted}. This is a dry run, so go on as if they had been made."
    else:
        yield f"Changes made: {sum(step.ok for step in changes)}."
    if left_out:
        yield f"Skipped, since this run has made them already: {left_out}. To make one twice, call its tool directly."
    if failed := [step for step in changes if step.outcome not in ("ok", "planned")]:
        yield f"Changes that did not succeed: {len(failed)}."
        for step in failed[:_CALLS_SHOWN]:
            yield f"{shorten(call_text(step.tool, step.args), 300)}: {shorten(step.text, 300)}"
