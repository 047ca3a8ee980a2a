"""The memory and the agent as an MCP server."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic_core import to_jsonable_python

from ..agent.runner import Runner
from ..errors import PengenuityError
from ..memory.memory import Memory
from ..memory.records import Kind
from ..redaction import redact
from ..runs.run import RunOptions

_HIT_FIELDS = {"id", "text", "kind", "type", "tags", "at", "score", "reasons"}


def mcp_server(memory: Memory, runner: Runner, options: RunOptions) -> MCPServer:
    server = MCPServer("pengenuity", instructions="Long-term memory, and an agent that learns.", log_level="WARNING")

    def tool(*, read_only: bool) -> Callable[[Callable[..., Any]], None]:
        def add(function: Callable[..., Any]) -> None:
            @wraps(function)
            def explained(**arguments: Any) -> Any:
                try:
                    return to_jsonable_python(function(**arguments))
                except PengenuityError as error:
                    raise ToolError(redact(str(error))) from error

            server.tool(annotations=ToolAnnotations(read_only_hint=read_only))(explained)

        return add

    @tool(read_only=False)
    def remember(
        text: str, type: str | None = None, tags: list[str] | None = None, importance: float | None = None
    ) -> dict[str, Any]:
        """Store a fact or a preference, as a sentence that stands alone. Importance is from 0 to 1."""
        return memory.remember(text, type=type, tags=tags, importance=importance).model_dump(include=_HIT_FIELDS)

    @tool(read_only=True)
    def recall(query: str, k: int = 5, kind: Kind | None = None, tags: list[str] | None = None) -> list[dict[str, Any]]:
        """Find memories, best first, each with why it matched."""
        return [hit.model_dump(include=_HIT_FIELDS) for hit in memory.recall(query, k, kind, tags)]

    @tool(read_only=True)
    def why(id: str) -> dict[str, Any]:
        """Trace a memory to its sources, links and history."""
        return vars(memory.why(id))

    @tool(read_only=False)
    def forget(id: str) -> str:
        """Take a memory out of recall. The user can restore it."""
        memory.forget(id)
        return f"Forgot {id}"

    @tool(read_only=False)
    def run(goal: str) -> dict[str, Any]:
        """Have the agent solve a goal with its own tools and memory."""
        return runner.drive(runner.journal.create(goal, options)).model_dump()

    return server
