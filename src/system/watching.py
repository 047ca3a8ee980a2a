"""Calls go through LangChain only when it has something to add. It is slow to import, and slow to pass through."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

_TRACING = ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2")


def is_watched(config: "RunnableConfig | None") -> bool:
    """Whether LangChain has callbacks or values to pass on: from `config`, a chain around us, a tracer or a hook."""
    if not (config or "langchain_core.runnables.config" in sys.modules or any(map(os.environ.get, _TRACING))):
        return False
    from langchain_core.runnables.config import ensure_config, get_callback_manager_for_config

    whole = ensure_config(config)
    return bool(whole.get("configurable") or get_callback_manager_for_config(whole).handlers)
