"""LangChain's tools as ours, and ours as LangChain's, which carry our flags in their metadata."""

import inspect
import uuid
from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langchain_core.tools import Tool as SimpleTool
from pydantic import BaseModel, Field

from ...formats.json_schemas import Schema
from ..arguments import model_problems, schema_problems
from ..failures import ToolError
from ..schemas import as_parameters, schema_of
from ..tool import Tool
from .declarations import result_schema_of
from .injection import Injection
from .witness import Witness

READ_ONLY = "read_only"
MEMORY_TOOL = "reads_memory"
_ASKS_FIRST = "user_permission_required"
_ALWAYS_ASKS = "always_asks"
_NO_SECRETS = "takes_no_secrets"
_ADDED = "added_arguments"
_SOURCE = "source"
_SERVER = "tool_server"


def from_langchain(tool: BaseTool) -> Tool:
    labels = tool.metadata or {}
    return Tool(
        tool.name,
        tool.description,
        LangChainTool(tool),
        read_only=labels.get(READ_ONLY) is True,
        asks_first=bool(labels.get(_ASKS_FIRST) or labels.get(_ALWAYS_ASKS)),
        asks_when=rule if callable(rule := labels.get(_ASKS_FIRST)) else None,
        always_asks=bool(labels.get(_ALWAYS_ASKS)),
        is_evidence=not labels.get(MEMORY_TOOL),
        takes_secrets=not labels.get(_NO_SECRETS),
        added_arguments=tuple(labels.get(_ADDED, ())),
        source=str(labels.get(_SOURCE, Tool.source)),
        server=str(labels.get(_SERVER, "")),
        stamp=tool.stamp if isinstance(tool, _ParcelTool) else None,
    )


def _labels(tool: Tool) -> dict[str, Any]:
    rare = {
        _ALWAYS_ASKS: tool.always_asks,
        MEMORY_TOOL: not tool.is_evidence,
        _NO_SECRETS: not tool.takes_secrets,
        _ADDED: tool.added_arguments,
        _SERVER: tool.server,
    }
    usual = {READ_ONLY: tool.read_only, _ASKS_FIRST: tool.asks_when or tool.asks_first, _SOURCE: tool.source}
    return usual | {label: value for label, value in rare.items() if value}


class LangChainTool:
    def __init__(self, inner: BaseTool) -> None:
        self._inner = inner
        self._injection: Injection | None = None

    def parameters(self) -> Schema:
        inner = self._inner
        if isinstance(inner, SimpleTool) and inner.args_schema is None:
            return as_parameters({"properties": inner.args, "required": list(inner.args)})
        if isinstance(source := inner.tool_call_schema, dict):
            return as_parameters(source)
        if issubclass(source, BaseModel):
            return schema_of(source, getattr(inner.args_schema, "model_config", {}).get("extra") == "allow")
        return as_parameters(source.schema())

    def result_schema(self) -> Schema | None:
        function = getattr(self._inner, "func", None) or getattr(self._inner, "coroutine", None)
        return result_schema_of(function) if function and self._inner.response_format == "content" else None

    def problems(self, args: dict[str, Any]) -> list[str]:
        if isinstance(self._inner.args_schema, dict):
            return schema_problems(self._inner.args_schema, args)
        model = self._inner.args_schema and self._inner.tool_call_schema
        return model_problems(model, args) if isinstance(model, type) and issubclass(model, BaseModel) else []

    def run(self, tool: Tool, args: dict[str, Any], config: RunnableConfig | None, prefer_async: bool) -> Any:
        inner, config = self._inner, ensure_config(config)
        call_id = uuid.uuid4().hex
        self._injection = self._injection or Injection(inner)
        args = args | self._injection.values(config, call_id)
        if not (self._injection.needs_call_id or inner.handle_tool_error or inner.handle_validation_error):
            return _invoke(inner, args, config, prefer_async)
        # A full tool call turns the result into text, but only it shows an error that the tool handled itself.
        witness, call = Witness(inner), {"type": "tool_call", "id": call_id, "name": inner.name, "args": args}
        message = _invoke(witness.tool, call, config, prefer_async)

        async def awaited() -> Any:
            return witness.result(await message)

        return awaited() if inspect.isawaitable(message) else witness.result(message)

    def as_langchain(self, tool: Tool) -> BaseTool:
        """The user's own object, unless its name or flags have been changed since."""
        inner = self._inner
        if tool.name == inner.name and _labels(tool) == _labels(from_langchain(inner)):
            return inner
        return inner.model_copy(update={"name": tool.name, "metadata": (inner.metadata or {}) | _labels(tool)})


def _invoke(tool: BaseTool, request: dict[str, Any], config: RunnableConfig, prefer_async: bool) -> Any:
    if getattr(tool, "coroutine", None) and (prefer_async or not getattr(tool, "func", None)):
        return tool.ainvoke(request, config)
    try:
        return tool.invoke(request, config)
    except NotImplementedError:
        if hasattr(tool, "coroutine") or not _overrides(tool, "_arun"):
            raise
        return tool.ainvoke(request, config)


def _overrides(tool: BaseTool, method: str) -> bool:
    return getattr(type(tool), method) is not getattr(BaseTool, method)


class _ParcelTool(StructuredTool):
    """Hands its function all validated arguments as one dict, `given`, whatever they are called."""

    stamp: Any = Field(None, exclude=True)

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[str, ...], dict[str, Any]]:
        if isinstance(tool_input, str):
            tool_input = dict.fromkeys(list(self.args)[:1], tool_input)
        # In one parcel, because LangChain overwrites arguments called `config` or `callbacks` with its own.
        return (), {"given": self._parse_input(tool_input, tool_call_id)}


def parcel_tool(
    tool: Tool, schema: type[BaseModel] | Schema, apply: Callable[[dict[str, Any], RunnableConfig], Any], is_async: bool
) -> BaseTool:
    def run(given: dict[str, Any], config: RunnableConfig) -> Any:
        try:
            return apply(given, config)
        except ToolError as error:
            raise ToolException(str(error)) from error

    async def run_async(given: dict[str, Any], config: RunnableConfig) -> Any:
        try:
            result = run(given, config)
            return await result if inspect.isawaitable(result) else result
        except (SystemExit, KeyboardInterrupt) as error:  # in LangChain's own task, these would stop the caller's loop
            raise BaseExceptionGroup("", [error]) from None

    return _ParcelTool(
        name=tool.name,
        description=tool.description,
        args_schema=schema,
        func=None if is_async else run,
        coroutine=run_async if is_async else None,
        metadata=_labels(tool),
        stamp=tool.stamp,
    )
