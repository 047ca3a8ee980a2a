"""The command `triggers`."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError
from ...formats.text import shorten
from ...memory.internals import store_of
from ...system import clock
from ..options import AsJson, Directory, Namespace, open_memory
from ..output import notify, report, table

if TYPE_CHECKING:
    from ...jobs.triggers.trigger import TriggerOverview

commands = typer.Typer()


@commands.command()
def triggers(
    name: Annotated[str | None, typer.Argument(help="Default: all of config.yaml.")] = None,
    fire: Annotated[bool, typer.Option("--fire", help="Have a server or a worker fire this schedule now.")] = False,
    pause: Annotated[bool, typer.Option("--pause", help="Start no more runs.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on after a pause.")] = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """List the triggers with their next and last firings, or fire, pause or resume one."""
    from ...jobs.triggers.trigger import Trigger

    if fire + pause + resume > bool(name):
        raise InputError("Name a trigger, and give just one of --fire, --pause and --resume.")
    with open_memory(directory, namespace) as memory:
        store = store_of(memory)
        chosen = [Trigger(store, each) for each in ([name] if name else store.settings.triggers)]
        if pause:
            chosen[0].pause()
        else:
            for trigger in chosen:
                trigger.check()
        if resume:
            chosen[0].resume()
        if fire:
            chosen[0].request_firing()
            notify(f"A server or a worker fires {name} now, or when one is next started.")
        found = [trigger.overview() for trigger in chosen]
    listed = table(("TRIGGER", "WHEN", "WHAT", "NEXT", "LAST", "QUEUED"), map(_cells, found))
    notes = [f"{each.name}: {note}" for each in found for note in (each.paused, each.problem) if note]
    empty = "There are no triggers. They are set in config.yaml, in the data folder."
    report(found[0] if name else found, "\n\n".join([listed, *notes]) if found else empty, as_json)
    if not (fire or pause or resume):
        for trigger in chosen:  # last, since the server may have variables that this shell lacks
            trigger.check_secret()


def _cells(trigger: "TriggerOverview") -> tuple[object, ...]:
    upcoming = _local(trigger.next_at) if trigger.next_at else "on arrival"
    last = trigger.last_run
    return (
        trigger.name,
        f"{trigger.kind} {trigger.when}",
        shorten(trigger.what, 40),
        "paused" if trigger.paused else "held up" if trigger.problem else upcoming,
        f"{_local(last.created_at)}, {last.status}, {last.run_id}" if last else "never",
        trigger.queued,
    )


def _local(moment: datetime) -> str:
    return f"{moment.astimezone(clock.zone()):%Y-%m-%d %H:%M:%S %Z}"
