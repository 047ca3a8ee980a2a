"""The tools that the loop itself offers a model. Each goes with every request, so no word is spare.

The rest is said in their results, and `ARGUMENTS` checks what a schema leaves out.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationInfo, field_validator

from ...models.request import Action

ASK_USER, TODO_LIST, READ_RESULT, FIND_TOOLS = "ask_user", "todo_list", "read_result", "find_tools"
RUN_CODE = "run_code"
CODE_OUTPUT_CHARS = 8000

_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_MOST_NAMES = 60


class Question(BaseModel):
    question: str = Field(pattern=r"\S")


class TaskUpdate(BaseModel):
    done: list[str] = []
    failed: str | None = None
    todo: list[str] | None = None

    @field_validator("done", "todo", mode="before")
    @classmethod
    def _listed(cls, value: Any, info: ValidationInfo) -> Any:
        """A text is one result, or a task a line."""
        if not isinstance(value, str):
            return value
        return value.splitlines() if info.field_name == "todo" or not value else [value]


class Reading(BaseModel):
    step: PositiveInt
    page: int | None = None
    query: str | None = None


class ToolSearch(BaseModel):
    query: str


class Code(BaseModel):
    source: str = Field(pattern=r"\S")
    max_changes: NonNegativeInt = 5


ARGUMENTS: dict[str, type[BaseModel]] = {
    ASK_USER: Question,
    TODO_LIST: TaskUpdate,
    READ_RESULT: Reading,
    FIND_TOOLS: ToolSearch,
    RUN_CODE: Code,
}


def own_actions(hidden_tools: Sequence[str], *, has_references: bool, runs_code: bool) -> list[Action]:
    actions = [
        _action(ASK_USER, "", question=_TEXT),
        _action(TODO_LIST, "Plan a long goal, or give up.", todo=_TEXT, done=_TEXT, failed=_TEXT),
    ]
    if runs_code:
        description = "Python with tools as f(k=v), for many records, paging, maths."
        actions.append(replace(_action(RUN_CODE, description, source=_TEXT, max_changes=_NUMBER), read_only=False))
    if hidden_tools:
        names = f": {', '.join(hidden_tools)}" if len(hidden_tools) <= _MOST_NAMES else ""
        actions.append(_action(FIND_TOOLS, f"Get more tools, by name or purpose{names}.", "query", query=_TEXT))
    if has_references:
        description = "Read a result that was cut or left out: one page, or the places that match a query."
        actions.append(_action(READ_RESULT, description, "step", step=_NUMBER, page=_NUMBER, query=_TEXT))
    return actions


def _action(name: str, description: str, *required: str, **properties: Any) -> Action:
    schema = {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})
    return Action(name, description, schema, read_only=True)
