"""The arguments that a tool gets from the program, which the model never sees and which are never stored."""

from collections.abc import Mapping
from typing import Any, get_args, get_origin

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId
from langchain_core.tools.base import get_all_basemodel_annotations
from langchain_core.utils.pydantic import get_fields

from ...errors import InputError
from .declarations import is_injected, type_hints


class Injection:
    """Fills them from `config["configurable"]`: by the argument's name, or from `store`, `context` and `state`."""

    def __init__(self, tool: BaseTool) -> None:
        # `_run` is the method that LangChain has authors of tools write.
        body = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run  # noqa: SLF001
        hints = type_hints(body)
        self._optional: set[str] = set()
        if isinstance(tool.args_schema, type):
            hints |= get_all_basemodel_annotations(tool.args_schema)
            fields: dict[str, Any] = get_fields(tool.args_schema)
            self._optional = {name for name, field in fields.items() if not _is_required(field)}
        self._hints = {name: hint for name, hint in hints.items() if is_injected(hint)}

    @property
    def needs_call_id(self) -> bool:
        return any(_marker(hint, InjectedToolCallId) for hint in self._hints.values())

    def values(self, config: RunnableConfig, call_id: str) -> dict[str, Any]:
        values = {}
        for name, hint in self._hints.items():
            try:
                values[name] = _value(name, hint, config, call_id)
            except KeyError as missing:
                if name not in self._optional:
                    where = f'config={{"configurable": {{{missing}: ...}}}}'
                    raise InputError(f"the program must give its argument {name!r}, in {where}") from None
        return values


def _is_required(field: Any) -> bool:
    return bool(field.is_required() if hasattr(field, "is_required") else field.required)  # Pydantic 2, or 1


def _marker(hint: Any, kind: type[InjectedToolArg]) -> Any:
    marks = get_args(hint)[1:]
    return next((m for m in marks if isinstance(m, kind) or (isinstance(m, type) and issubclass(m, kind))), None)


def _value(name: str, hint: Any, config: RunnableConfig, call_id: str) -> Any:
    from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime

    given: Mapping[str, Any] = config.get("configurable", {})
    state = {"messages": [], **given.get("state", {})}
    if _marker(hint, InjectedToolCallId):
        return call_id
    if _marker(hint, InjectedStore):
        return given["store"]
    if marker := _marker(hint, InjectedState):
        return state[field] if (field := getattr(marker, "field", None)) else state
    if (get_origin(hint) or hint) is ToolRuntime:
        return ToolRuntime(
            state=state,
            context=given.get("context"),
            config=config,
            stream_writer=lambda _: None,
            tool_call_id=call_id,
            store=given.get("store"),
        )
    return given[name]
