"""The answer as token events. Those since the last retraction always add up to the answer."""

from collections.abc import Callable

from ..runs import events as ev
from ..settings.secrets import redact
from .keep_mark import KEEP_MARK, before_mark


class AnswerStream:
    def __init__(self, listener: Callable[[ev.Event], None]) -> None:
        self._listener = listener
        self._sent = self._held = ""

    def write(self, piece: str) -> None:
        """An answer has no space around it, so space, and what may become the mark, is held back until more follows."""
        text = (self._held + piece).replace(KEEP_MARK, "")
        text = text if self._sent else text.lstrip()
        words = before_mark(text).rstrip()
        self._held = text[len(words) :]
        if words:
            self._sent += words
            self._listener(ev.Token(text=redact(words)))

    def retract(self) -> None:
        if self._sent:
            self._listener(ev.Retracted())
        self._sent = self._held = ""

    def finish(self, answer: str) -> None:
        if not answer.startswith(self._sent):
            self.retract()
        if rest := answer[len(self._sent) :]:
            self._listener(ev.Token(text=rest))
            self._sent = answer
