"""The tools of MCP servers: `config` reads which servers there are, and `servers` connects and calls them."""
