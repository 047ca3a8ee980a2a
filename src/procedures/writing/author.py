"""A capable model writes a program, and repairs it when a test fails. A commission says for what, and tests it."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ...errors import InputError, did_you_mean
from ...settings.secrets import redact
from ...tools.tool import Tool
from ..runtime.asking import Conversation
from ..runtime.dry_run import Ask, LookUp
from ..runtime.sandbox import check_syntax
from ..runtime.showing import prompt, tool_text
from ..runtime.trial import Trial
from ..source.program import Program
from ..source.python_text import function_name
from ..store.library import Library
from ..store.recording import Arguments, Recording
from .copied import copied_data

_TOOLS_NAMED = 150
_REPAIRS_REMEMBERED = 2
_BLOCK = re.compile(r"^```(\w*)[ \t]*\n(.*?)^```", re.M | re.S)


@dataclass(frozen=True)
class Reply:
    source: str | None
    data: dict[str, Any]
    """Its json block."""

    @classmethod
    def read(cls, text: str) -> "Reply":
        blocks = {language.lower() or "python": block for language, block in _BLOCK.findall(text)}
        try:
            data = json.loads(blocks.get("json", "{}"))
        except (ValueError, RecursionError) as error:
            raise InputError(f"The json block cannot be read: {error}.") from None
        if not isinstance(data, dict):
            raise InputError("The json block must hold an object.")
        return cls(blocks.get("python") or blocks.get("py"), data)


@dataclass(frozen=True)
class Written:
    """A program, and how it did on its tests."""

    program: Program
    trials: list[Trial]
    is_rewrite: bool = False
    waiting_args: Arguments | None = None
    faults: str | None = None
    """What the author is asked to mend."""

    @property
    def passed(self) -> int:
        return sum(not trial.failure for trial in self.trials)


@dataclass(frozen=True)
class Findings:
    """What the author has asked to see before it writes."""

    text: str


class Commission(Protocol):
    @property
    def instructions(self) -> str:
        """The name of its part of the prompt."""

    @property
    def most_requests(self) -> int: ...

    def brief(self, author: "Author") -> str: ...

    def examine(self, author: "Author", reply: Reply) -> Written | Findings | None:
        """None if the author has no more to offer. Raises InputError, worded for it, if the reply is of no use."""


@dataclass(frozen=True)
class Author:
    write: Callable[[Conversation], str]
    tools: Mapping[str, Tool]
    library: Library
    look_up: LookUp | None = None
    rank: Callable[[str, int], list[str]] | None = None
    """The names of the tools that best fit a goal."""
    ask: Ask | None = None
    """Answers the `ask_model` of a program that is tried on a case."""

    def compose(self, commission: Commission) -> Written | None:
        """The program that passed the most tests, which for some commissions need not be all."""
        system = "\n\n".join(map(prompt, ("author", "sandbox", commission.instructions)))
        opening, repairs = [("system", system), ("user", commission.brief(self))], list[tuple[str, str]]()
        best = None
        for _ in range(commission.most_requests):
            reply = self.write([*opening, *repairs[-2 * _REPAIRS_REMEMBERED :]])
            try:
                result = commission.examine(self, Reply.read(reply))
            except InputError as error:
                repairs += [("assistant", reply), ("user", str(error))]
                continue
            if isinstance(result, Findings):
                opening, repairs = [*opening, *repairs[-2:], ("assistant", reply), ("user", result.text)], []
                continue
            if result and (best is None or not result.faults or result.passed >= best.passed):
                best = result
            if result is None or not result.faults:
                break
            repairs += [("assistant", reply), ("user", result.faults)]
        return best

    def background(
        self, goal: str, used: Iterable[str], nearest: int, rules: Sequence[str], complaints: Sequence[str]
    ) -> list[str]:
        """How every brief begins. It has in full the tools that were `used`, that the goal names, and the `nearest`."""
        needed = sorted({*used, *re.findall(r"\w+", goal)} & self.tools.keys())
        in_full = len(needed) + nearest
        fitting = self.rank(goal, _TOOLS_NAMED) if self.rank and len(self.tools) > in_full else []
        names = dict.fromkeys([*needed, *fitting, *self.tools])
        tools = [self.tools[name] for name in names if name in self.tools][:_TOOLS_NAMED]
        listed = (tool_text(tool, in_full=place < in_full) for place, tool in enumerate(tools))
        parts = ["Tools (those that ACT have side effects):\n" + ("\n".join(sorted(listed)) or "none")]
        if rules:
            lines = "\n".join(f"- {rule}" for rule in rules)
            parts.append(f"The user's rules. Hand over where the code cannot keep one:\n{lines}")
        return parts + [f"An earlier procedure for a goal like these was retired: {why}" for why in complaints]

    def check(self, program: Program, recordings: Sequence[Recording], vouched: Iterable[str]) -> None:
        """Raises InputError unless the code may be kept. `vouched` is what the user has said."""
        self.check_runnable(program)
        if redact(program.source) != program.source:
            raise InputError("The source holds a key or a password. Those stay in the tools.")
        if copied := copied_data(program, recordings, [*vouched, *map(tool_text, self.tools.values())]):
            raise InputError(
                f"The source holds {copied!r}, which only a tool's result or an input said. That is never allowed, "
                "not even as an example in a prompt or a comment."
            )

    def check_runnable(self, program: Program) -> None:
        known = {function_name(name) for name in self.tools}
        if program.name in known:
            raise InputError(f"A tool is called {program.name}. Give the procedure another name.")
        if unknown := min(program.calls - known, default=None):
            raise InputError(f"There is no tool {unknown}.{did_you_mean(unknown, known)}")
        check_syntax(program)
