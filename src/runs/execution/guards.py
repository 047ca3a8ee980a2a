"""Why a call must not run as it was decided on: it holds a placeholder, or the world has moved on since."""

from collections.abc import Iterator, Mapping

from ...formats.text import compact, cut_marks
from ...memory.erasure import ERASED, holds_placeholder
from ...settings.secrets import REDACTED, lost_stand_ins
from ...tools.tool import Tool
from ..run import Run, Step


def objection(run: Run, step: Step, tool: Tool, tools: Mapping[str, Tool]) -> str | None:
    """In words for the model."""
    if step.decided.server not in (None, tool.server):
        return f"The tool {step.tool} that this call was meant for is not available."
    if holds_placeholder(step.args):
        return f"{ERASED} stands for something that was erased. No tool is sent it."
    if problem := tool.objection(step.args):
        return problem
    if placeholder := _placeholder(run, step, tools):
        return (
            f"The call did not run: it holds {placeholder!r}, which stands for text that you were not shown, and "
            "would be stored in its place. Fetch that text first, or change only a part."
        )
    if _is_outdated(run, step, tool):
        return "The call did not run: what it would replace has changed meanwhile. Read it again, and keep that change."
    return None


def reads_with_lost_secrets(run: Run, tools: Mapping[str, Tool]) -> Iterator[Step]:
    """The journal holds only stand-ins. To read such a result again teaches this process what they stand for."""
    for step in run.steps:
        tool = tools.get(step.tool)
        is_free = tool and tool.read_only and not tool.asks_first and step.decided.server in (None, tool.server)
        if is_free and step.ok and lost_stand_ins(step.text):
            yield step


def _placeholder(run: Run, step: Step, tools: Mapping[str, Tool]) -> str | None:
    """The same characters are only text where the user or a tool wrote them."""
    sent = compact(step.args)
    for mark in [*cut_marks(sent), *([REDACTED] if REDACTED in sent else [])]:
        results = (each.text for each in run.steps if each.ok and _is_firsthand(tools.get(each.tool)))
        if not any(mark in text for text in (run.goal, compact(run.input), *results)):
            return mark
    return None


def _is_firsthand(tool: Tool | None) -> bool:
    """The memory and the documents' index hold placeholders of our own."""
    return tool is not None and tool.is_evidence and tool.source != "documents"


def _is_outdated(run: Run, step: Step, tool: Tool) -> bool:
    """Since the run last read it, or else since the call was decided on."""
    seen = step.decided.stamp
    if tool.read_only or not seen or not tool.stamp or not (now := tool.stamp(step.args)):
        return False
    for earlier in reversed(run.steps[: step.number - 1]):
        if earlier.begun and not earlier.decided.read_only:  # the run may have changed it itself
            break
        if earlier.ok and earlier.decided.stamp and earlier.decided.stamp.target == seen.target:
            seen = earlier.decided.stamp
            break
    return seen.target == now.target and seen.version != now.version
