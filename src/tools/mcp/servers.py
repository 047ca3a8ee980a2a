"""Starting MCP servers, and calling their tools."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ...errors import InputError, needs_extra
from ...formats.text import json_or_text
from ...system.background import EventLoop
from ..adapters.conversion import safe_name
from ..adapters.functions import RemoteFunction
from ..failures import CutOffError, ToolError, describe
from ..tool import Tool
from .config import transports

with needs_extra("mcp"):
    from fastmcp import Client
    from mcp import MCPError, SessionNotFoundError
    from mcp.shared.exceptions import ConnectionClosedError
    from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND

logger = logging.getLogger(__name__)

_START_SECONDS = 60
_STOP_SECONDS = 5
_PROTOCOL_CODES = range(-32768, -31999)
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
        self._new_client = partial(Client, transport, init_timeout=_START_SECONDS)
        self._client: Any = self._new_client()
        self._timeout = timeout
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._is_stopped = False

    def start(self) -> list[Tool]:
        return [self._tool(listed) for listed in self._connect()]

    def _connect(self) -> Any:
        async def connect() -> Any:
            await self._client.__aenter__()
            return await self._client.list_tools()

        future = _loop.run(connect, _START_SECONDS)
        if future.cancelled():
            raise TimeoutError(f"no reply within {_START_SECONDS} seconds")
        return future.result()

    def _connected(self, failed: Any = None) -> Any:
        """The client, or a new one if it has lost its connection or is the one that `failed`."""
        with self._lock:
            if self._is_stopped:
                raise ToolError(f"the MCP server {self.name!r} has stopped")
            if self._client is failed or not self._client.is_connected():
                _loop.run(self._client.close, _STOP_SECONDS)
                self._client = self._new_client()
                try:
                    self._connect()
                except Exception as error:
                    raise ToolError(f"the MCP server {self.name!r} cannot be reached ({describe(error)})") from error
            return self._client

    def stop(self) -> None:
        self._is_stopped = True
        if self._process == os.getpid():
            _loop.run(self._client.close, _STOP_SECONDS)

    def _tool(self, listed: Any) -> Tool:
        read_only = bool(listed.annotations and listed.annotations.read_only_hint)
        return Tool(
            safe_name(listed.name),
            listed.description or listed.title or listed.name,
            RemoteFunction(listed.input_schema, partial(self._call, listed.name), _unwrapped(listed.output_schema)),
            read_only=read_only,
            asks_first=not read_only,
            source=f"MCP server {self.name}",
            server=self.name,
        )

    def _call(self, name: str, args: dict[str, Any]) -> Any:
        if self._process != os.getpid():
            raise ToolError(f"the MCP server {self.name!r} belongs to another process. Open the tools after a fork")
        client = self._connected()
        try:
            return self._send(client, name, args)
        except SessionNotFoundError:  # the server has let the session go, and did not take the call
            return self._send(self._connected(failed=client), name, args)

    def _send(self, client: Any, name: str, args: dict[str, Any]) -> Any:
        future = _loop.run(lambda: client.call_tool_mcp(name, args), self._timeout)
        if future.cancelled():
            raise CutOffError(f"the MCP server {self.name!r} did not reply")
        if (error := future.exception()) is None:
            return _content(future.result())
        if isinstance(error, SessionNotFoundError):
            raise error
        if _is_refusal(error):
            raise ToolError(str(error))
        if not isinstance(error, MCPError) or isinstance(error, ConnectionClosedError):
            _loop.run(client.close, _STOP_SECONDS)  # so that the next call connects again
        raise CutOffError(f"the MCP server {self.name!r} gave no result ({describe(error)})")


def _unwrapped(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    """Of a result as `_content` gives it."""
    fields = schema.get("properties", {}) if schema else {}
    return (
        {"anyOf": [fields["result"]], "$defs": schema.get("$defs", {})}
        if schema and list(fields) == ["result"]
        else schema
    )


def _is_refusal(error: BaseException) -> bool:
    """The client reports a gateway's 504 or a garbled reply under the protocol's other codes."""
    if not isinstance(error, MCPError):
        return False
    return error.code in (INVALID_PARAMS, METHOD_NOT_FOUND) or error.code not in _PROTOCOL_CODES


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
    data = "\n".join(texts) if result.structured_content is None else _with_news(result.structured_content, texts)
    return [*([] if data == "" else [data]), *others] if others else data


def _with_news(structured: Any, texts: list[str]) -> Any:
    """Most servers only repeat the structured result as text. What else they say becomes one more field."""
    fields = structured if isinstance(structured, dict) else {"result": structured}
    data = fields["result"] if list(fields) == ["result"] else fields  # how servers wrap what is no object
    parts = [fields, *fields.values(), *(data if isinstance(data, list) else ())]
    if news := [text for text in texts if text.strip() and text not in parts and json_or_text(text) not in parts]:
        return fields | {"server_text" if "text" in fields else "text": "\n".join(news)}
    return data
