"""Assembles the commands, and turns errors into one message and an exit code."""

import atexit
import gc
import logging
import sys
from importlib import import_module
from typing import Annotated

import typer

from ..errors import PengenuityError, StorageError
from .output import NoticeHandler, notify, say

_IN_THE_ORDER_OF_HELP = """running chatting history learning runbooks tools batches triggers memories memory_status
graph upkeep files beliefs daemon serving"""

app = typer.Typer(
    name="pengenuity",
    help="An agent that gets better and cheaper each time it runs, and can show why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # importing Rich would double the time of --help
)
for module in _IN_THE_ORDER_OF_HELP.split():
    app.add_typer(import_module(f".commands.{module}", __package__).commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        versions = (found.version for found in distributions(name="pengenuity"))
        say(f"pengenuity {next(versions, '(run from its source folder)')}")
        raise typer.Exit


@app.callback()
def _prepare(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    from ..settings import export_dotenv

    logger = logging.getLogger("pengenuity")
    logger.handlers = [NoticeHandler()]
    logger.propagate = False
    logger.setLevel(logging.INFO)
    export_dotenv()


def run_command_line() -> None:
    # The libraries leave a million lasting objects, which the collector would walk again and again, and at exit.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        _run_app()
    except SystemExit as ending:
        if background := sys.modules.get("pengenuity.system.background"):  # no tool has run if it was never imported
            background.exit_despite_hung_work(ending.code if isinstance(ending.code, int) else int(bool(ending.code)))
        raise


def _run_app() -> None:
    try:
        app()
    except PengenuityError as error:
        notify(f"Error: {error}")
        sys.exit(error.exit_code)
    except OSError as error:  # a full disk or a missing permission, wherever it strikes
        notify(f"Error: {error}")
        sys.exit(StorageError.exit_code)
