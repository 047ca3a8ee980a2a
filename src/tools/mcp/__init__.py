"""Private. The tools of MCP servers."""
