"""What a LangChain tool was given and what it returned. Its `ToolMessage` holds only a text, where False is "false"."""

from functools import wraps
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool


class Witness(BaseCallbackHandler):
    """`tool` is a copy to call, once, in place of the original."""

    run_inline = True

    def __init__(self, original: BaseTool) -> None:
        self.given: Any = None
        self.has_returned = False
        self.value: Any = None
        self._has_artifact = original.response_format == "content_and_artifact"
        run, run_async = original._run, original._arun  # noqa: SLF001  (the two that every tool implements)

        @wraps(run)
        def noted(*args: Any, **kwargs: Any) -> Any:
            return self._note(run(*args, **kwargs))

        @wraps(run_async)
        async def noted_async(*args: Any, **kwargs: Any) -> Any:
            return self._note(await run_async(*args, **kwargs))

        own = original.callbacks
        callbacks = [*(own if isinstance(own, list) else own.handlers if own else ()), self]
        self.tool = original.model_copy(update={"_run": noted, "_arun": noted_async, "callbacks": callbacks})

    def on_tool_start(self, serialized: Any, input_str: str, *, inputs: Any = None, **kwargs: Any) -> None:
        self.given = inputs

    def result(self, message: Any) -> Any:
        """The value that the call's message stands for. An error stays a message."""
        is_success = isinstance(message, ToolMessage) and message.status == "success"
        return self.value if is_success and self.has_returned else message

    def _note(self, result: Any) -> Any:
        self.has_returned = True
        self.value = result[0] if self._has_artifact and isinstance(result, tuple) else result
        return result
