"""What the learner is told about a run, and what it tells in return. All of it is plain data."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, JsonValue

if TYPE_CHECKING:
    from ...tools.tool import Tool

Verdict = Literal["passed", "failed", "good", "bad", "taught"]
"""What is known of an answer: the result of a check, the user's feedback, or that it is a demonstration."""


class Call(BaseModel):
    """A tool call. The `result` of a failed one is its error message."""

    tool: str
    args: dict[str, JsonValue]
    ok: bool = True
    result: JsonValue = None
    read_only: bool = False
    signature: str = ""
    optional: list[str] = []
    """The arguments that could have been left out."""

    @classmethod
    def of(cls, tool: "Tool", args: dict[str, Any], *, ok: bool, result: Any) -> Self:
        traits = {"read_only": tool.read_only, "signature": tool.signature, "optional": tool.optional(args)}
        return cls.model_validate({"tool": tool.name, "args": args, "ok": ok, "result": result, **traits})


class Cost(BaseModel):
    model_calls: int = 0
    tokens: int = 0
    seconds: float = 0.0


class Experience(BaseModel):
    """One finished attempt at a goal."""

    run_id: str
    goal: str
    calls: list[Call]
    answer: str | None
    """None when the attempt failed or ran out of budget."""
    verdict: Verdict | None = None
    note: str | None = None
    """What the user said with their feedback."""
    attempt: int = 1
    earlier_calls: int = 0
    """How many of the calls were made by earlier attempts."""
    cost: Cost = Cost()
    replay_stopped: str | None = None
    """Why the replay that began this attempt handed over to the normal loop, if it did."""
    replayed_calls: int = 0
    """How many calls that replay had finished by then."""
    used: list[str] = []
    """The memories, procedures and lessons that it was given."""
    is_instructive: bool = True
    """False when the goal leans on earlier ones in a thread, a person changed a call, or a change did not succeed."""

    @property
    def confirmed(self) -> bool:
        return self.verdict in ("passed", "good", "taught")

    @property
    def refuted(self) -> bool:
        return self.verdict in ("failed", "bad")

    @property
    def is_feedback(self) -> bool:
        """Feedback is a second word on an attempt that has been counted already."""
        return self.verdict in ("good", "bad")


class Note(BaseModel):
    """A procedure or a lesson in words."""

    id: str
    kind: Literal["procedure", "lesson"]
    text: str
    tools: list[str] = []
