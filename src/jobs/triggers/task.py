"""What a trigger's runs do. It is read anew for each, so that a changed runbook or procedure needs no restart."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from ...errors import InputError
from ...procedures.runbooks.corrections import procedure_for
from ...procedures.runbooks.folder import read_runbook
from ...procedures.runbooks.taught import program_of, why_untaught
from ...procedures.runtime.linking import link
from ...procedures.source.program import INPUT, Program
from ...procedures.source.python_text import function_name
from ...procedures.starting import call_of
from ...procedures.store.library import Library
from ...procedures.store.procedure import Procedure
from ...runs.journal import checked_goal
from ...runs.run import ProcedureCall
from ...settings.triggers import TriggerSettings
from ...system import clock


@dataclass(frozen=True)
class Task:
    settings: TriggerSettings
    goal: str
    procedure: Procedure | None = None
    """The one that is expected to do it."""
    is_by_name: bool = False
    """Otherwise a run finds its procedure by its goal."""
    untaught: str | None = None
    """How the runbook's folder differs from what the store would run."""

    def obstacle(self, library: Library, tools: Collection[str] | None) -> str | None:
        """Why a run would not do what the settings say. `tools` are the names of those at hand, if that is known."""
        if self.untaught or not self.procedure:
            return self.untaught
        if self.is_by_name and self.procedure.retired:
            return f"{self.procedure.name} is retired: {self.procedure.reason}. `procedures --approve` brings it back."
        if tools is None:
            return None
        called = link(self.procedure.program, {}, library).missing
        lacking = set(called) - set(map(function_name, tools))
        return f"{self.procedure.name} calls {min(lacking)}, which is no tool here. Give --tools." if lacking else None

    def applied_to(self, input: JsonValue) -> tuple[str, JsonValue, ProcedureCall | None]:
        """A run's goal, its input, and the call that it begins with. A schedule gives no `input`."""
        if self.procedure and self.is_by_name:
            if input is None:
                return call_of(self.procedure, self.settings.args)
            return self.goal, input, call_of(self.procedure, self.settings.args | {INPUT: input}).procedure
        if input is None and self.settings.runbook:
            input = self.settings.args or {"time": clock.local_now().isoformat(timespec="seconds")}
        return self.goal, input, None


def read_task(library: Library, settings: TriggerSettings) -> Task:
    """Raises InputError if the settings name what is not there, or what cannot take this trigger's input."""
    if settings.runbook:
        return _of_runbook(library, settings, settings.runbook.expanduser())
    if not settings.procedure:
        return Task(settings, checked_goal(settings.goal))
    procedure = library.get(settings.procedure)
    _check_arguments(settings, procedure.program)
    return Task(settings, procedure.runbook or procedure.program.description, procedure, is_by_name=True)


def _of_runbook(library: Library, settings: TriggerSettings, place: Path) -> Task:
    runbook = read_runbook(place)
    program = program_of(runbook)
    if is_by_name := program is not None and list(program.parameters) != [INPUT]:
        assert program
        _check_arguments(settings, program)
        procedure = library.holder_of(program.name)
    elif settings.args and not settings.is_scheduled:
        raise InputError("a runbook takes its input, and no args.")
    else:
        procedure = procedure_for(library, runbook.text)
    return Task(settings, runbook.text, procedure, is_by_name, why_untaught(library, runbook, program, procedure))


def _check_arguments(settings: TriggerSettings, program: Program) -> None:
    if settings.is_scheduled:
        program.check_args(settings.args)
    elif INPUT not in program.parameters:
        raise InputError(f"{program.name} has no parameter `{INPUT}`, in which it would get each file or message.")
    elif unknown := settings.args.keys() - program.parameters.keys():
        raise InputError(f"{program.name} has no parameter `{min(unknown)}`.")
