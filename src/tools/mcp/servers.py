"""Starting MCP servers, and calling their tools."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ...errors import InputError, needs_extra
from ...system.background import EventLoop
from ..adapters.conversion import safe_name
from ..adapters.functions import RemoteFunction
from ..failures import CutOffError, ToolError, describe
from ..tool import Tool
from .config import transports

with needs_extra("mcp"):
    from fastmcp import Client
    from mcp import MCPError
    from mcp.types import CONNECTION_CLOSED

logger = logging.getLogger(__name__)

_START_SECONDS = 60
_STOP_SECONDS = 5
_loop = EventLoop()  # apart from users' async tools, which might block theirs


@contextmanager
def mcp_tools(config: Path, timeout: float) -> Iterator[list[Tool]]:
    """A server that does not start is named and left out, unless it is the only one."""
    servers = [_Server(name, transport, timeout) for name, transport in transports(config).items()]
    tools: list[Tool] = []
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


class _Server:
    def __init__(self, name: str, transport: Any, timeout: float) -> None:
        self.name = name
        self._client: Any = Client(transport, init_timeout=_START_SECONDS)
        self._timeout = timeout
        self._process = os.getpid()

    def start(self) -> list[Tool]:
        async def connect() -> Any:
            await self._client.__aenter__()
            return await self._client.list_tools()

        future = _loop.run(connect, _START_SECONDS)
        if future.cancelled():
            raise TimeoutError(f"no reply within {_START_SECONDS} seconds")
        return [self._tool(listed) for listed in future.result()]

    def stop(self) -> None:
        if self._process == os.getpid():
            _loop.run(self._client.close, _STOP_SECONDS)

    def _tool(self, listed: Any) -> Tool:
        read_only = bool(listed.annotations and listed.annotations.read_only_hint)
        return Tool(
            safe_name(listed.name),
            listed.description or listed.title or listed.name,
            RemoteFunction(listed.input_schema, partial(self._call, listed.name)),
            read_only=read_only,
            asks_first=not read_only,
            source=f"MCP server {self.name}",
        )

    def _call(self, name: str, args: dict[str, Any]) -> Any:
        if self._process != os.getpid():
            raise ToolError(f"the MCP server {self.name!r} belongs to another process. Open the tools after a fork")
        if not self._client.is_connected():
            raise ToolError(f"the MCP server {self.name!r} has stopped")
        future = _loop.run(lambda: self._client.call_tool_mcp(name, args), self._timeout)
        if future.cancelled():
            raise CutOffError(f"the MCP server {self.name!r} did not reply")
        if isinstance(error := future.exception(), MCPError) and error.code != CONNECTION_CLOSED:
            raise ToolError(str(error))
        if error:
            raise CutOffError(f"the MCP server {self.name!r} went away ({describe(error)})")
        return _content(future.result())


def _content(result: Any) -> Any:
    """The structured result or else the text, and beside it what that does not hold: links, images and files."""
    texts, others = [], []
    for block in result.content:
        part = getattr(block, "resource", block)
        if hasattr(part, "text"):
            texts.append(part.text)
        elif data := getattr(part, "data", None) or getattr(part, "blob", None):
            others.append({"type": "file", "base64": data, "mime_type": part.mime_type or "binary data"})
        else:
            others.append(part.model_dump(mode="json", exclude_none=True, exclude={"meta", "annotations", "icons"}))
    if result.is_error:
        raise ToolError("\n".join(texts) or "the server reported an error")
    data = result.structured_content
    if data is None:
        data = "\n".join(texts)
    elif isinstance(data, dict) and list(data) == ["result"]:  # how servers wrap what is no object
        data = data["result"]
    return [*([] if data == "" else [data]), *others] if others else data
