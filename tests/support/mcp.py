"""An MCP server on loopback with one tool, and with sessions, as the protocol of 2025 has them."""

import json
from pathlib import Path

from .http import Server

_ABOUT = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}


class McpServer(Server):
    """`reply` is the `result` or `error` of each call, or a gateway's status and page."""

    def __init__(self, tool, reply=None):
        super().__init__(self._answer)
        self.sessions, self.calls, self.is_down = set(), 0, False
        self._tools = {"tools": [{"name": tool, "inputSchema": {"type": "object"}}]}
        self._reply = reply or {"result": {"content": [{"type": "text", "text": "done"}]}}

    def _answer(self, asked):
        if self.is_down or asked.method != "POST":
            return 405, ""
        message, session = asked.json, asked.headers.get("mcp-session-id")
        if message["method"] == "initialize":
            self.sessions.add(session := f"session-{len(self.asked)}")
            return _event(message, {"result": _ABOUT}, session)
        if session not in self.sessions:
            return 404 if session else 400, ""
        if "id" not in message:
            return 202, ""
        if message["method"] != "tools/call":
            return _event(message, {"result": self._tools}, session)
        self.calls += 1
        return self._reply if isinstance(self._reply, tuple) else _event(message, self._reply, session)


def _event(message, reply, session):
    data = json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply})
    return 200, f"data: {data}\n\n", {"Content-Type": "text/event-stream", "Mcp-Session-Id": session}


def write_config(**servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": {name: {"url": each.url} for name, each in servers.items()}}))
