"""A run as plain data: what procedures are written from, and tested against."""

from pydantic import AwareDatetime, BaseModel, Field, JsonValue

from ..source.python_text import function_name

Arguments = dict[str, JsonValue]
LARGEST = 500_000
"""In characters, of a recording that is kept."""
TAUGHT = "taught-"
"""How the `run` of a demonstration begins."""


class RecordedCall(BaseModel):
    """A tool call. The `result` of a failed one is its error message."""

    tool: str
    args: Arguments
    result: JsonValue = None
    ok: bool = True
    read_only: bool = False
    signature: str = ""
    """Of the tool's arguments at the time, if it is known."""


class Cost(BaseModel):
    model_calls: int = 0
    tokens: int = 0


class Labels(BaseModel):
    """What is right for a case. None is a label that was not given."""

    output: JsonValue = None
    effects: list[tuple[str, Arguments]] | None = None


class Recording(BaseModel):
    goal: str
    now: AwareDatetime
    """The run's clock, in the user's time zone."""
    calls: list[RecordedCall]
    answer: str
    run: str = ""
    confirmed: bool = False
    """A check passed, the user said that it was good, or it was taught."""
    args: Arguments | None = None
    """As a procedure's test: what the goal gives that procedure."""
    snippets: list[str] = []
    """The model's code that made its calls, and ran to the end."""
    cost: Cost = Cost()
    documents: dict[str, str] = {}
    """The version of each document that the run was shown."""
    labels: Labels | None = None
    """Those of a case. Any other test is judged by its own side effects and answer."""
    has_clock: bool = True
    """False for a case that names no time, and so runs at the present one."""
    place: str = Field(default="", exclude=True)
    """The file and line that a case was read from."""

    @property
    def input(self) -> JsonValue:
        return (self.args or {}).get("input")

    @property
    def side_effects(self) -> list[RecordedCall]:
        return [call for call in self.calls if call.ok and not call.read_only]

    @property
    def functions(self) -> set[str]:
        """Its tools, as a program names them."""
        return {function_name(call.tool) for call in self.calls}

    @property
    def is_taught(self) -> bool:
        return self.run.startswith(TAUGHT)
