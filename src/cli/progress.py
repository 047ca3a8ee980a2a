"""A run's events as lines of text: live on stderr, and afterwards for `show`."""

from collections.abc import Iterator

from ..formats.text import compact, cut, shorten
from ..models.usage import dollars
from ..runs import events as ev

_OUTPUT_LINES = 4
_MARKS = {"pending": " ", "done": "x", "failed": "!", "dropped": "-"}


class CodeCalls:
    """Sees a run's events in order, and knows those of a snippet's calls, which are shown only as a count."""

    def __init__(self, *, is_in_code: bool = False) -> None:
        self._is_in_code = is_in_code

    def hides(self, event: ev.Event) -> bool:
        if isinstance(event, ev.CodeStarted | ev.CodeEnded):
            self._is_in_code = isinstance(event, ev.CodeStarted)
        return self._is_in_code and isinstance(event, ev.Decided | ev.Called | ev.Reviewed | ev.Consulted)


def _block(label: str, text: str, width: int | None = None) -> Iterator[str]:
    for number, line in enumerate(text.strip("\n").splitlines()):
        yield f"{'' if number else label:<9}{line[:width]}"


def lines(event: ev.Event, width: int) -> Iterator[str]:  # noqa: C901  (one flat case for each event)
    def line(label: str, text: str) -> str:
        return f"{label:<9}{shorten(text, width)}"

    match event:
        case ev.Started():
            yield line("Resume" if event.resumed else "Goal", f"{event.goal} (run {event.run_id})")
        case ev.Replaying():
            yield line("Replay", event.title)
        case ev.HandedOver():
            yield line("Replay", f"hands over to the model: {event.reason}")
        case ev.Returned():
            yield line("Replay", f"returned {event.text}")
        case ev.Consulted():
            yield line("Replay", f"asked the model, which said: {event.text}")
        case ev.PlanReviewed():
            yield line("Review", "A model agreed to the plan." if event.go else f"A model objected. {event.reason}")
        case ev.CodeStarted():
            yield from _block("Code", event.source)
        case ev.CodeEnded():
            counts = ", ".join(f"{count:,} of {tool}" for tool, count in event.calls.items())
            yield line("Calls", counts or "none")
            yield from _block("Output", cut(event.text, _OUTPUT_LINES * width), width)
        case ev.Planned():
            yield from (line("Task", f"[{_MARKS[task.status]}] {task.text}") for task in event.tasks)
        case ev.Recalled():
            if event.tools:
                yield line("Tools", ", ".join(event.tools))
            yield from (line("Recall", f"{m.id}: {m.text} ({m.source}, {m.age})") for m in event.memories)
        case ev.Replied() if event.requests and event.text:
            yield line("Think", event.text)
        case ev.Retrying():
            yield line("Wait", f"{event.wait:.1f} s to retry. {event.reason}")
        case ev.Compacted():
            yield line("Note", f"The oldest {event.results} results are now references, to fit the model's context.")
        case ev.Asked():
            yield line(
                "Question", f"{event.question} [{' / '.join(event.choices)}]" if event.choices else event.question
            )
        case ev.UserReplied():
            yield line("Reply", event.text)
        case ev.Decided():
            if event.thought:
                yield line("Think", event.thought)
            yield line("Call", f"{event.step}. {event.tool}({compact(event.args)})")
        case ev.Reviewed():
            yield line("Review", event.decision + (f" {compact(event.args)}" if event.args else ""))
        case ev.Called():
            yield line("Result" if event.outcome == "ok" else event.outcome.title(), f"{event.step}. {event.text}")
        case ev.Handled() if event.reason != "tasks":
            yield line("Note", event.text)
        case ev.TaskEnded():
            yield line(event.status.title(), f"{event.result} ({event.usage.total_tokens:,} tokens so far)")
        case ev.Learned():
            yield from (line("Learned", f"{fact.id}: {fact.text}") for fact in event.facts)
            if event.pending:
                yield f"Pending  Facts will be extracted later, by `reflect`. {event.pending}"
        case ev.Answered():
            yield from (line("Source", source.label) for source in event.sources)
        case ev.Checked():
            yield line("Check", "passed" if event.passed else "failed, trying again" if event.retry else "failed")
        case ev.Concluded():
            yield from (f"Learned  {note}" for note in event.notes)
        case ev.Judged():
            yield line("Feedback", f"{event.verdict} {event.note or ''}")
        case ev.Ended():
            usage = event.usage
            money = f"{dollars(usage.cost)}, " if usage.cost else ""
            cost = f"{usage.model_calls} model calls, {usage.total_tokens:,} tokens, {money}{event.seconds:.1f} s"
            yield f"{event.status.title():<8} {cost}" + (f". {event.reason}" if event.reason else "")
