"""A function, with what the agent must know to use it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...errors import InputError


@dataclass(frozen=True)
class AgentTool:
    """A sync or async function as a tool.

    Args:
        name: What the model calls it.
        func: The function. Its signature gives the tool's arguments.
        description: What the model is told that it does.
        user_permission_required: Ask the user before each call. A function says this of one call: it takes the
            arguments that it names, as in `lambda amount: amount > 100`, or all of them in one dict, `args`.
        read_only: It changes nothing, so it is safe to repeat and to replay.
    """

    name: str
    func: Callable[..., Any]
    description: str
    user_permission_required: bool | Callable[..., object] = False
    read_only: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A tool's name must be a text that is not empty, not {self.name!r}.")
        if not callable(self.func):
            raise InputError(f"The func of the tool {self.name!r} must be a function, not {self.func!r}.")
