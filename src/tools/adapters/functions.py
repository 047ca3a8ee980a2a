"""A function as a tool. It is called through LangChain only if that has a part in the call, which takes far longer."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...formats.json_schemas import Schema
from ..arguments import model_problems, schema_problems
from ..schemas import as_parameters, schema_of
from ..tool import Implementation, Tool
from .declarations import declaration_of, result_schema_of

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool


class Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.declaration = declaration_of(function)
        self._function = function

    def parameters(self) -> Schema:
        return schema_of(self.declaration.model, self.declaration.takes_more)

    def result_schema(self) -> Schema | None:
        return result_schema_of(self._function)

    def problems(self, args: dict[str, Any]) -> list[str]:
        return model_problems(self.declaration.model, args)

    def run(self, tool: Tool, args: dict[str, Any], config: "RunnableConfig | None", prefer_async: bool) -> Any:
        if self.declaration.wants_config or _involves_langchain(config):
            return _through_langchain(tool).run(tool, args, config, prefer_async)
        return self._apply(dict(self.declaration.model.model_validate(args)), None)

    def as_langchain(self, tool: Tool) -> "BaseTool":
        from .langchain_tools import parcel_tool

        return parcel_tool(tool, self.declaration.model, self._apply, self.declaration.is_async)

    def _apply(self, given: dict[str, Any], config: "RunnableConfig | None") -> Any:
        given |= dict.fromkeys(self.declaration.wants_config, config)
        positional = []
        for parameter in self.declaration.parameters:
            if parameter.kind == parameter.VAR_POSITIONAL:
                positional += given.pop(parameter.name, [])
            elif parameter.kind != parameter.KEYWORD_ONLY:
                positional.append(given.pop(parameter.name, parameter.default))
        return self._function(*positional, **given)


class RemoteFunction:
    """A server's tool: a JSON schema, and a function that sends it the arguments."""

    def __init__(self, schema: Schema, send: Callable[[dict[str, Any]], Any], returns: Schema | None = None) -> None:
        self._schema: Schema = {"type": "object", "properties": {}} | schema
        self._send, self._returns = send, returns

    def parameters(self) -> Schema:
        return as_parameters(self._schema)

    def result_schema(self) -> Schema | None:
        return self._returns

    def problems(self, args: dict[str, Any]) -> list[str]:
        return schema_problems(self._schema, args)

    def run(self, tool: Tool, args: dict[str, Any], config: "RunnableConfig | None", prefer_async: bool) -> Any:
        if _involves_langchain(config):
            return _through_langchain(tool).run(tool, args, config, prefer_async)
        return self._send(args)

    def as_langchain(self, tool: Tool) -> "BaseTool":
        from .langchain_tools import parcel_tool

        return parcel_tool(tool, tool.parameters, lambda given, config: self._send(given), is_async=False)


def _involves_langchain(config: "RunnableConfig | None") -> bool:
    """Whether a callback listens, or the caller passes values on. Neither can be so before it is imported."""
    is_traced = "LANGSMITH_TRACING" in os.environ or "LANGCHAIN_TRACING_V2" in os.environ
    if not (config or is_traced or "langchain_core.runnables.config" in sys.modules):
        return False
    from langchain_core.runnables.config import ensure_config, get_callback_manager_for_config

    whole = ensure_config(config)
    return bool(whole["configurable"] or get_callback_manager_for_config(whole).handlers)


def _through_langchain(tool: Tool) -> Implementation:
    from .langchain_tools import LangChainTool

    return LangChainTool(tool.langchain)
