"""Showing an answer while it is written, without the reasoning or the tool call that a model may write with it."""

import re
from collections.abc import Callable

_LONGEST_MARK = 32
_LONGEST_BLANK = 1000  # trailing space is held back and read again with each piece
_MARK = re.compile(
    r"</?(?:think|thought|reasoning|tool_call|function|end_of_turn)|<\||\[/?(?:THINK|TOOL_CALLS)"
    r"""|(?:```\w{0,9}\s{0,3})?(?:\[\s{0,3})?\{\s{0,6}["'](?:tool|name|action|function|thought|answer|final_answer)"""
    r"|^(?:Action|Thought|Final Answer) ?:",
    re.I | re.M,
)
_PERHAPS_MARK = re.compile(r"[<\[{`]|^[AFT][a-zA-Z ]{0,12}\Z", re.M)
_REASONING = re.compile(r"[<\[](?:think|thought|reasoning)", re.I)
_END_OF_REASONING = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]", re.I)


class TextStream:
    """Passes text on up to the first sign of something else. `finish` then makes what was shown equal the answer."""

    def __init__(self, on_text: Callable[[str], None], on_restart: Callable[[], None] | None) -> None:
        self.is_plain = False
        """The text is known to hold nothing but the answer."""
        self._on_text, self._on_restart = on_text, on_restart
        self._shown: list[str] = []
        self._held = ""
        self._is_paused = self._is_in_reasoning = False

    def write(self, piece: str) -> None:
        if self._is_in_reasoning:
            text = self._held + piece
            if end := _END_OF_REASONING.search(text):
                self._held, self._is_in_reasoning = "", False
                self._pass_on(text[end.end() :])
            else:
                self._held = text[-_LONGEST_MARK:]
        elif not self._is_paused:
            self._pass_on(piece)

    def _pass_on(self, piece: str) -> None:
        seen = max(0, len(self._held) - _LONGEST_MARK)
        self._held = self._held + piece if self._shown or self._held else piece.lstrip()
        mark = None if self.is_plain else _MARK.search(self._held, seen)
        doubt = mark or _PERHAPS_MARK.search(self._held, max(0, len(self._held) - _LONGEST_MARK))
        safe = self._held[: doubt.start() if doubt else None].rstrip()
        self._held = self._held[len(safe) :]
        self._show(safe)
        if mark:
            self._is_in_reasoning = not self._shown and bool(_REASONING.match(mark[0]))
        self._is_paused = not self._is_in_reasoning and (bool(mark) or len(self._held) > _LONGEST_BLANK)

    def restart(self) -> None:
        if self._shown and self._on_restart:
            self._on_restart()
        self._shown, self._held = [], ""
        self._is_paused = self._is_in_reasoning = False

    def finish(self, text: str) -> None:
        shown = "".join(self._shown)
        if not text.startswith(shown):
            self.restart()
            shown = ""
        self._show(text[len(shown) :])

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._on_text(text)
