"""What an agent can call, in one shape whatever it came from.

`tool.Tool` is that shape, and `outcome.Outcome` is what a call gives. `sources.open_tools` gathers a run's tools from
`adapters` (Python and LangChain), `mcp`, `openapi`, `documents` and `builtin`. `toolbox.Toolbox` holds them, and
chooses the few that a model is offered.
"""
