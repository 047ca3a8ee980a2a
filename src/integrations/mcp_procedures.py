"""An MCP server that also serves the trusted procedures, as they are at each request."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from anyio import to_thread
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic_core import to_jsonable_python

from ..agent.runner import Runner
from ..errors import PengenuityError
from ..procedures.runtime.linking import runnable
from ..runs.run import RunOptions
from ..settings.secrets import redact

Drive = Callable[[Runner, Callable[[], str]], Awaitable[dict[str, Any]]]


class ProcedureServer(MCPServer):
    """The server's own tools keep their names."""

    def __init__(self, runner: Runner, options: RunOptions, drive: Drive, name: str, **settings: Any) -> None:
        super().__init__(name, **settings)
        self._runner, self._options, self._drive = runner, options, drive

    async def list_tools(self) -> list[Tool]:
        own = {tool.name: tool for tool in await super().list_tools()}
        return [*own.values(), *(tool for tool in await to_thread.run_sync(self._procedures) if tool.name not in own)]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        is_own = any(tool.name == name for tool in await super().list_tools())
        found = [] if is_own else await to_thread.run_sync(self._runner.library.named, [name])
        if not (found and found[0].trust == "trusted"):
            return await super().call_tool(name, arguments, context)
        try:
            start = partial(self._runner.create_for_procedure, name, arguments, self._options)
            result = to_jsonable_python(await self._drive(self._runner, start))
        except PengenuityError as error:
            raise ToolError(redact(str(error))) from error
        is_done = result["status"] == "completed"
        text = "\n".join([result["answer"], *result["warnings"]]) if is_done else json.dumps(result)
        return CallToolResult(
            content=[TextContent(type="text", text=text)], structured_content=result, is_error=not is_done
        )

    def _procedures(self) -> list[Tool]:
        return [
            Tool(
                name=program.name,
                description=program.description,
                input_schema=program.schema,
                annotations=ToolAnnotations(read_only_hint=not links.has_side_effects),
            )
            for program, links in runnable(self._runner.library, self._runner.tools)
        ]
