"""An MCP server as a source of tools. This file is both: with `--serve`, it is the server. Needs the `mcp` extra."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from pengenuity import Agent, Memory, open_tools

server = MCPServer("units", log_level="WARNING")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def to_kilometres(miles: float) -> float:
    """Convert miles to kilometres."""
    return round(miles * 1.609344, 1)


if "--serve" in sys.argv:
    server.run()
else:
    with TemporaryDirectory() as folder, Memory() as memory:
        config = Path(folder, "mcp.json")
        units = {"command": sys.executable, "args": [__file__, "--serve"]}
        config.write_text(json.dumps({"mcpServers": {"units": units}}))

        with open_tools(memory, mcp=config) as tools:
            agent = Agent(tools=tools, memory=memory)
            agent.teach("How far is 10 miles?", [("to_kilometres", {"miles": 10})], answer="16.1")
            print(agent.run("How far is 26 miles?").answer)
