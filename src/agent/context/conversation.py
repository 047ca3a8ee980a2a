"""What the model is sent: its instructions, the thread's earlier runs, and this one, within its context."""

from collections.abc import Collection, Sequence
from itertools import accumulate

from langchain_core.messages import BaseMessage, SystemMessage, ToolMessage

from ...models.usage import CHARS_PER_TOKEN, estimate_tokens
from ...runs import events as ev
from ...runs.run import Run, Step
from .transcript import Entry, Transcript

_LONGEST_RESULT = 20_000  # characters
_IMAGE_TOKENS = 1000
# Shares of the context. Compacting makes much room at once, since each time costs the server's cache.
_FULL, _AFTER_COMPACTING, _FOR_EARLIER_RUNS = 0.8, 0.5, 0.4


class Conversation:
    def __init__(
        self,
        instructions: str,
        earlier: Sequence[Run],
        run: Run,
        context_tokens: int,
        gone: Collection[ev.Recollection],
    ) -> None:
        self.context_tokens = context_tokens
        self.result_chars = min(int(context_tokens * CHARS_PER_TOKEN / 5), _LONGEST_RESULT)
        self._earlier_steps = [step for past in earlier for step in past.steps]
        self._closed: list[Transcript] = []
        for past, before in zip(earlier, accumulate((len(past.steps) for past in earlier), initial=0), strict=False):
            self._closed.append(Transcript(past, self.result_chars, before, gone))
            self._closed[-1].close(past)
        self._open = Transcript(run, self.result_chars, len(self._earlier_steps), gone)
        self._entries = [Entry(SystemMessage(instructions)), *self._history()]
        self._start = len(self._entries)
        self._messages: list[BaseMessage] = []
        self._tokens = 0
        self._compacted = max((event.results for event in run.events if isinstance(event, ev.Compacted)), default=0)

    @property
    def has_references(self) -> bool:
        """Whether some result is not shown whole."""
        return bool(self._compacted) or any(transcript.has_cuts for transcript in (*self._closed, self._open))

    def step(self, number: int, run: Run) -> Step | None:
        steps = [*self._earlier_steps, *run.steps]
        return steps[number - 1] if 0 < number <= len(steps) else None

    def messages(self, run: Run) -> list[BaseMessage]:
        self._open.catch_up(run)
        self._entries += self._open.entries[len(self._entries) - self._start :]
        last_compacted = self._compactable()[self._compacted - 1 : self._compacted] if self._compacted else []
        for place in range(len(self._messages), len(self._entries)):
            entry = self._entries[place]
            self._messages.append(
                _as_reference(entry) if last_compacted and place <= last_compacted[0] else entry.message
            )
            self._tokens += _tokens(self._messages[-1])
        return list(self._messages)

    def compact(self, run: Run, other_tokens: int) -> ev.Compacted | None:
        """If it has outgrown the context, put references in place of its oldest results. The newest always stay."""
        self.messages(run)
        tokens, compacted = self._tokens + other_tokens, self._compacted
        if tokens <= _FULL * self.context_tokens:
            return None
        last_turn = max((n for n, entry in enumerate(self._entries) if entry.message.type == "ai"), default=0)
        for place in self._compactable()[compacted:]:
            if place > last_turn or tokens <= _AFTER_COMPACTING * self.context_tokens:
                break
            tokens -= _tokens(self._entries[place].message) - _tokens(_as_reference(self._entries[place]))
            compacted += 1
        if compacted == self._compacted:
            return None
        self._compacted, self._messages, self._tokens = compacted, [], 0
        return ev.Compacted(results=compacted)

    def _compactable(self) -> list[int]:
        return [place for place, entry in enumerate(self._entries) if entry.reference]

    def _history(self) -> list[Entry]:
        """As many earlier runs as fit once their results are compacted, and always the last."""
        room, kept = _FOR_EARLIER_RUNS * self.context_tokens, list[Entry]()
        for transcript in reversed(self._closed):
            room -= sum(_tokens(_as_reference(entry)) for entry in transcript.entries)
            if room < 0 and kept:
                break
            kept[:0] = transcript.entries
        return kept


def _as_reference(entry: Entry) -> BaseMessage:
    if entry.reference is None or not isinstance(entry.message, ToolMessage):
        return entry.message
    return ToolMessage(entry.reference, tool_call_id=entry.message.tool_call_id)


def _tokens(message: BaseMessage) -> int:
    parts = message.content if isinstance(message.content, list) else []
    images = sum(isinstance(part, dict) and part.get("type") == "image" for part in parts)
    return estimate_tokens(message.text + str(getattr(message, "tool_calls", ""))) + images * _IMAGE_TOKENS + 4
