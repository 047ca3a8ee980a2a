"""The list of MCP servers, as Claude, Cursor, Windsurf and VS Code write it."""

import io
import os
import re
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from ...errors import InputError, naming, needs_extra
from ...settings.secrets import keep_secret
from ...settings.validation import validated
from ...system.decoding import read_text
from ..plain_data import MAX_RESULT_CHARS

with needs_extra("mcp"):
    import json5
    from fastmcp.mcp_config import RemoteMCPServer, StdioMCPServer

_VARIABLE = re.compile(r"\$\{(?:(?P<kind>[a-z]+):(?!-))?(?P<name>[\w./-]+)(?::-(?P<default>[^{}]*))?\}")
_SECRET_NAME = re.compile("api.?key|token|secret|password|authorization", re.IGNORECASE)
_LARGEST_EVENT = 12 * MAX_RESULT_CHARS  # bytes: a result may come twice, with six for each character


def transports(path: Path) -> dict[str, Any]:
    """How to reach each server that is not disabled, by its name."""
    text = read_text(path)
    try:
        document = json5.loads(text)  # editors allow comments and trailing commas
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {str(error).replace('<string>:', 'line ')}.") from None
    servers = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
    if not isinstance(servers, dict) or not all(isinstance(entry, dict) for entry in servers.values()):
        raise InputError(f'{path} must hold {{"mcpServers": {{"NAME": {{"command": ...}} or {{"url": ...}}}}}}.')
    variables, found = _Variables(path, document.get("inputs")), {}
    for name, entry in servers.items():
        with naming(f"{path}, the server {name!r}"):
            if not entry.get("disabled"):
                found[name] = _transport(entry, variables)
    return found


def _transport(entry: dict[str, Any], variables: "_Variables") -> Any:
    used = ("command", "args", "env", "envFile", "cwd", "url", "serverUrl", "headers", "auth", "type", "transport")
    fields = {key: variables.filled(entry[key]) for key in used if entry.get(key)}
    server: StdioMCPServer | RemoteMCPServer
    if "command" in fields:
        server = validated(StdioMCPServer, fields | {"type": None, "keep_alive": False}, "it")
        if "envFile" in fields:
            saved = dotenv_values(stream=io.StringIO(read_text(variables.folder / fields["envFile"])))
            server.env = {name: value or "" for name, value in saved.items()} | server.env
        sent = server.env
    else:
        url = str(fields.get("url") or fields.get("serverUrl"))
        if not url.startswith(("http://", "https://")):
            raise InputError("it needs a `command`, or a `url` that begins with http.")
        if not isinstance(key := fields.get("auth", ""), str) or key == "oauth":
            raise InputError("`auth` must be a bearer token. Signing in with OAuth is not supported.")
        server = validated(RemoteMCPServer, fields | {"url": url, "max_sse_event_size": _LARGEST_EVENT}, "it")
        sent = server.headers | {"token": key, "url": url}
    for name, value in sent.items():
        keep_secret(str(value).removeprefix("Bearer "), name="TOKEN" if _SECRET_NAME.search(name) else name)
    return server.to_transport()


class _Variables:
    def __init__(self, path: Path, inputs: Any) -> None:
        self.folder = path.parent.parent if path.parent.name in (".vscode", ".cursor") else path.parent
        listed = [entry for entry in inputs if isinstance(entry, dict)] if isinstance(inputs, list) else []
        self._inputs = {str(entry.get("id")): entry for entry in listed}
        self._predefined = {
            "workspaceFolder": str(self.folder),
            "workspaceFolderBasename": self.folder.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def filled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.filled(item) for item in value]
        return _VARIABLE.sub(self._value, str(value))

    def _value(self, match: re.Match[str]) -> str:
        kind, name, default = match.groups()
        if kind is None and name in self._predefined:
            return self._predefined[name]
        declared = self._inputs.get(name, {}) if kind == "input" else {}
        if kind == "input":  # an editor would ask the user
            name, default = "MCP_INPUT_" + re.sub(r"\W", "_", name).upper(), declared.get("default")
        elif kind not in (None, "env"):
            raise InputError(f"only its editor can fill in {match[0]}. Write the value, or ${{NAME}} for a variable.")
        if (value := os.environ.get(name, default)) is None:
            raise InputError(f"it needs the variable {name} for {match[0]}, which is not set.")
        keep_secret(str(value), name="PASSWORD" if declared.get("password") else name)
        return str(value)
