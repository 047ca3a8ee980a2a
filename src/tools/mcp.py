"""The tools of MCP servers, from a file in the usual `mcpServers` form."""

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool, ToolException

from ..background import EventLoop
from ..decoding import read_text
from ..errors import InputError, needs_extra
from ..redaction import keep_secret
from .conversion import ASKS_FIRST, READ_ONLY, SOURCE, ParcelTool, safe_name
from .tool import CutOffError, describe

with needs_extra("mcp"):
    from fastmcp import Client
    from fastmcp.client.transports import SSETransport, StdioTransport, StreamableHttpTransport
    from mcp import MCPError
    from mcp.types import CONNECTION_CLOSED

logger = logging.getLogger(__name__)

_START_SECONDS = 60
_STOP_SECONDS = 5
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}")
_loop = EventLoop()  # apart from users' async tools, which might block theirs


@contextmanager
def mcp_tools(config: Path, timeout: float) -> Iterator[list[BaseTool]]:
    """A server that does not start is named and left out, unless it is the only one."""
    servers = [_Server(name, _transport(config, name, entry), timeout) for name, entry in _entries(config).items()]
    tools: list[BaseTool] = []
    problems = []
    with ExitStack() as stack:
        for server in servers:
            stack.callback(server.stop)
            try:
                tools += server.start()
            except Exception as error:  # noqa: BLE001  (anything that a child process or a connection can raise)
                problems.append(f"The MCP server {server.name!r} did not start: {describe(error)}")
        if servers and len(problems) == len(servers):
            raise InputError(" ".join(problems))
        for problem in problems:
            logger.warning("%s Going on without it.", problem)
        yield tools


def _entries(config: Path) -> dict[str, Any]:
    try:
        document = json.loads(read_text(config))
    except json.JSONDecodeError as error:
        raise InputError(f"{config}, line {error.lineno}: this is not JSON ({error.msg}).") from None
    servers = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
    if not isinstance(servers, dict) or not all(isinstance(entry, dict) for entry in servers.values()):
        raise InputError(f'{config} must hold {{"mcpServers": {{"NAME": {{"command": ...}} or {{"url": ...}}}}}}.')
    return {name: entry for name, entry in servers.items() if not entry.get("disabled")}


def _transport(config: Path, name: str, entry: dict[str, Any]) -> Any:
    def filled(value: Any) -> str:
        if missing := [variable for variable in _VARIABLE.findall(str(value)) if variable not in os.environ]:
            raise InputError(f"{config}: the server {name!r} needs the variable {missing[0]}, which is not set.")
        return _VARIABLE.sub(lambda match: os.environ[match[1]], str(value))

    try:
        env, headers = (
            {key: filled(value) for key, value in (entry.get(part) or {}).items()} for part in ("env", "headers")
        )
        args = [filled(arg) for arg in entry.get("args") or ()]
    except (AttributeError, TypeError):
        raise InputError(f"{config}: in {name!r}, `args` must be a list, and `env` and `headers` objects.") from None
    for key, value in (env | headers).items():
        if re.search("key|token|secret|password|authorization", key, re.I):
            keep_secret(value.removeprefix("Bearer "))
    if entry.get("command"):
        return StdioTransport(filled(entry["command"]), args, env=env, cwd=entry.get("cwd"), keep_alive=False)
    url = filled(entry.get("url") or entry.get("serverUrl") or "")
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{config}: the server {name!r} needs a `command`, or a `url` that begins with http.")
    is_sse = "sse" in (entry.get("type"), entry.get("transport")) or url.endswith("/sse")
    return (SSETransport if is_sse else StreamableHttpTransport)(url, headers=headers)


class _Server:
    def __init__(self, name: str, transport: Any, timeout: float) -> None:
        self.name = name
        self._client: Any = Client(transport, init_timeout=_START_SECONDS)
        self._timeout = timeout

    def start(self) -> list[BaseTool]:
        async def connect() -> Any:
            await self._client.__aenter__()
            return await self._client.list_tools()

        future = _loop.run(connect, _START_SECONDS)
        if future.cancelled():
            raise TimeoutError(f"no reply within {_START_SECONDS} seconds")
        return [self._tool(listed) for listed in future.result()]

    def stop(self) -> None:
        _loop.run(self._client.close, _STOP_SECONDS)

    def _tool(self, listed: Any) -> BaseTool:
        read_only = bool(listed.annotations and listed.annotations.read_only_hint)
        return ParcelTool(
            name=safe_name(listed.name),
            description=listed.description or listed.title or listed.name,
            args_schema={"type": "object", "properties": {}} | listed.input_schema,
            func=lambda given: self._call(listed.name, given),
            metadata={READ_ONLY: read_only, ASKS_FIRST: not read_only, SOURCE: f"MCP server {self.name}"},
        )

    def _call(self, name: str, args: dict[str, Any]) -> Any:
        if not self._client.is_connected():
            raise ToolException(f"the MCP server {self.name!r} has stopped")
        future = _loop.run(lambda: self._client.call_tool_mcp(name, args), self._timeout)
        if future.cancelled():
            raise CutOffError(f"the MCP server {self.name!r} did not reply")
        if isinstance(error := future.exception(), MCPError) and error.code != CONNECTION_CLOSED:
            raise ToolException(str(error))
        if error:
            raise CutOffError(f"the MCP server {self.name!r} went away ({describe(error)})")
        result = future.result()
        text = "\n".join(getattr(getattr(b, "resource", b), "text", f"({b.type} content)") for b in result.content)
        if result.is_error:
            raise ToolException(text or "the server reported an error")
        data = result.structured_content
        return text if data is None else data["result"] if list(data) == ["result"] else data
