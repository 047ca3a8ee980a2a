"""The command `chat`."""

import sys
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from ...errors import InputError
from ..option_groups import with_option_groups
from ..options import Directory, Namespace, open_memory
from ..output import notify
from ..questions import is_attended
from ..run_options import Allow, Budgets, Model, NoMemory, Yes
from ..tool_options import ToolOptions

commands = typer.Typer()

_RECALLED_LINES = 200


@commands.command()
@with_option_groups
def chat(
    *,
    tool_options: ToolOptions,
    model: Model = None,
    budgets: Budgets,
    yes: Yes = False,
    allow: Allow = None,
    no_memory: NoMemory = False,
    thread: Annotated[str | None, typer.Option(help="Go on with this conversation. Default: a new one.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
) -> None:
    """Talk with the agent, in one thread. Ctrl-C stops a turn, and Ctrl-D ends the chat."""
    from ...agent.runner import Runner, run_options
    from ...memory.internals import settings_of
    from ...memory.records import new_id
    from ..terminal import Terminal

    ways = {"approve_all": yes, "allow": allow, "use_memory": not no_memory}
    sources, thread = tool_options.sources(), thread or f"chat-{new_id()[:8]}"
    with open_memory(directory, namespace) as memory:
        options = run_options(settings_of(memory), **vars(budgets), **ways, model=model, sources=sources)
        with Runner.open(memory, options) as runner:
            notify("Ctrl-C stops a turn, and Ctrl-D ends the chat.")
            for line in _lines([run.goal for run in reversed(runner.journal.summaries(limit=_RECALLED_LINES))]):
                try:
                    Terminal(is_chat=True).drive(runner, runner.journal.create(line, options, thread=thread), options)
                except InputError as error:
                    notify(f"Error: {error}")
    notify(f"To go on: pengenuity chat --thread {thread}")


def _lines(earlier: Sequence[str]) -> Iterator[str]:
    """What the user types. The arrow keys bring back earlier goals, from the journal, which holds no keys."""
    if not is_attended():
        yield from (line for line in iter(sys.stdin.readline, "") if line.strip())
        return
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(history=InMemoryHistory(earlier), output=create_output(sys.stderr))
    while True:
        try:
            if line := session.prompt("> ").strip():
                yield line
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
