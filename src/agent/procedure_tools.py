"""The trusted procedures as LangChain tools."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, ToolException

from ..errors import InputError
from ..procedures.runtime.linking import runnable
from ..procedures.source.program import Program
from ..procedures.store.library import Library
from ..runs.result import RunResult
from ..tools.adapters.langchain_tools import READ_ONLY
from ..tools.tool import Tool

RunProcedure = Callable[[str, Mapping[str, Any], RunnableConfig], RunResult]


def procedure_tools(library: Library, tools: Mapping[str, Tool], run: RunProcedure) -> list[BaseTool]:
    return [_tool(program, run, read_only=not links.has_side_effects) for program, links in runnable(library, tools)]


def _tool(program: Program, run: RunProcedure, *, read_only: bool) -> BaseTool:
    described = {"name": program.name, "description": program.description, "args_schema": program.schema}
    return _ProcedureTool(**described, start=run, handle_tool_error=True, metadata={READ_ONLY: read_only})


class _ProcedureTool(BaseTool):
    """A `StructuredTool` would keep an argument called `config` for itself."""

    start: RunProcedure

    def _run(self, /, **args: Any) -> str:
        try:
            result = self.start(self.name, args, ensure_config())
        except InputError as error:
            raise ToolException(str(error)) from error
        if result.status != "completed":
            raise ToolException(f"The run {result.run_id} is {result.status}: {result.stop_reason}")
        return str(result)
