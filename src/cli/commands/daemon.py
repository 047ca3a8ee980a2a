"""The `daemon` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..options import AsJson, Directory, Namespace
from ..output import report, say

if TYPE_CHECKING:
    from ...jobs.daemon import Daemon

commands = typer.Typer()
daemon = typer.Typer(help="Run upkeep on a schedule, for every namespace.", no_args_is_help=True)
commands.add_typer(daemon, name="daemon")


@daemon.command()
def start(directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Start it in the background, unless it is running."""
    found = _daemon(directory).start()
    report(found, f"The daemon is running (pid {found.pid}).", as_json)


@daemon.command()
def status(directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Say whether it runs, and what its last pass did."""
    found = _daemon(directory).status()
    state = f"The daemon is running (pid {found.pid})." if found.running else "The daemon is stopped."
    report(found, state + (f" Last pass: {_pass(found.last_pass)}" if found.last_pass else ""), as_json)


@daemon.command()
def stop(directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Stop it, after the pass in hand."""
    stopped = _daemon(directory).stop()
    report({"stopped": stopped}, "The daemon has stopped." if stopped else "The daemon is stopped already.", as_json)


@daemon.command()
def once(directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Make one pass now, as cron would."""
    done = _daemon(directory).once()
    report(done, _pass(done), as_json)


@daemon.command()
def run(directory: Directory = None, namespace: Namespace = None) -> None:
    """Run it in the foreground, as a service manager would."""
    _daemon(directory).run()


@daemon.command()
def unit(
    manager: Annotated[Literal["systemd", "launchd"], typer.Argument(help="The service manager.")],
    directory: Directory = None,
    namespace: Namespace = None,
) -> None:
    """Print a unit that runs it."""
    say(_daemon(directory).unit(manager))


def _daemon(directory: Path | None) -> "Daemon":
    from ...jobs.daemon import Daemon
    from ...settings import load_settings

    return Daemon(load_settings({"directory": directory}).directory)


def _pass(done: dict[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in done.items())
