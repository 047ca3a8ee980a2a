"""Pengenuity: an agent that gets better and cheaper each time it runs.

The names in `__all__` here and in `pengenuity.integrations` are public. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError, NotFoundError, PengenuityError, StorageError

if TYPE_CHECKING:
    from .api import Agent
    from .memory.memory import Memory
    from .tools.adapters.agent_tool import AgentTool
    from .tools.sources import open_tools
    from .tools.toolbox import Toolbox

__all__ = [
    "Agent",
    "AgentTool",
    "InputError",
    "Memory",
    "NotFoundError",
    "PengenuityError",
    "StorageError",
    "Toolbox",
    "open_tools",
]

# Loaded on first use, so that `--help` does not wait for LangChain.
_HOMES = {
    "Agent": ".api",
    "AgentTool": ".tools.adapters.agent_tool",
    "Memory": ".memory.memory",
    "Toolbox": ".tools.toolbox",
    "open_tools": ".tools.sources",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
