"""The commands `serve` and `mcp`."""

import signal
import sys
from typing import Annotated

import typer

from ...errors import needs_extra
from ...memory.internals import settings_of
from ..option_groups import with_option_groups
from ..options import Directory, Namespace, open_memory
from ..output import say
from ..run_options import Allow, Budgets, Jobs, Model, Yes
from ..streams import release_stdout
from ..tool_options import ToolOptions

commands = typer.Typer()


@commands.command()
@with_option_groups
def serve(
    *,
    port: Annotated[int, typer.Option(min=0, max=65535, help="With 0, any free one.")] = 8765,
    host: Annotated[str, typer.Option(help="The address to listen on. In a container: 0.0.0.0")] = "127.0.0.1",
    jobs: Jobs = 4,
    tool_options: ToolOptions,
    model: Model = None,
    budgets: Budgets,
    directory: Directory = None,
    namespace: Namespace = None,
) -> None:
    """Start the web app and its JSON API, keep the triggers going, and work on the queue."""
    from ...agent.runner import run_options
    from ...jobs.service import Service

    with needs_extra("web"):
        from ...web.server import serve_app

    sources = tool_options.sources()
    # uvicorn raises the signal again once it has shut down. By default that would skip closing the tools and the store.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with open_memory(directory, namespace) as memory, sources.open(memory) as tools:
        options = run_options(settings_of(memory), **vars(budgets), model=model, sources=sources)
        serve_app(
            Service(memory, tools, options, jobs=jobs), port, announce=lambda link: say(f"Open {link}"), host=host
        )


@commands.command("mcp")
@with_option_groups
def serve_mcp(
    *,
    tool_options: ToolOptions,
    model: Model = None,
    yes: Yes = False,
    allow: Allow = None,
    directory: Directory = None,
    namespace: Namespace = None,
) -> None:
    """Serve the memory and the agent over MCP, on stdio."""
    from ...agent.runner import Runner, run_options

    with needs_extra("mcp"):
        from ...integrations.mcp_server import mcp_server

    sources = tool_options.sources()
    with open_memory(directory, namespace) as memory:
        options = run_options(settings_of(memory), model=model, sources=sources, approve_all=yes, allow=allow)
        with Runner.open(memory, options) as runner:
            release_stdout()
            mcp_server(memory, runner, options).run()
