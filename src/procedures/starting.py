"""How a procedure's run begins: which procedure, with what arguments, and the code that it is pinned to."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from pydantic import AwareDatetime, BaseModel, JsonValue

from ..errors import InputError
from ..formats.text import shorten
from ..runs import events as ev
from ..runs.run import ProcedureCall
from ..settings.secrets import conceal
from ..tools.tool import Tool
from .runtime.linking import Links, link
from .runtime.sandbox import Execution
from .runtime.showing import call_text
from .source.program import INPUT, read_source
from .store.library import Library, best_route
from .store.procedure import Procedure
from .store.recording import Arguments


class Pinned(BaseModel):
    """What a run began with. A resumed one goes on with the same, whatever has been edited since."""

    source: str
    args: Arguments
    now: AwareDatetime
    others: dict[str, str] = {}
    """The sources of the procedures that it calls."""

    @classmethod
    def of(cls, event: ev.Replaying) -> "Pinned":
        return cls.model_validate(event.replay)

    @property
    def sources(self) -> list[str]:
        return [self.source, *self.others.values()]

    def execute(self, seconds: float) -> Execution:
        others = {name: read_source(source) for name, source in self.others.items()}
        return Execution(read_source(self.source), self.args, self.now, others, seconds)


@dataclass(frozen=True)
class Start:
    procedure: Procedure
    args: Arguments
    links: Links

    @classmethod
    def of(
        cls, library: Library, procedure: Procedure, args: Mapping[str, object], tools: Mapping[str, Tool]
    ) -> "Start":
        """Raises InputError if it cannot run: it is retired, a tool is missing, or the arguments are bad."""
        links, checked = require_runnable(library, procedure, tools), procedure.program.to_json(args)
        return cls(procedure, checked, links)

    def event(self, now: datetime, call_id: str | None = None, *, final: bool = True) -> ev.Replaying:
        procedure, others = self.procedure, {name: each.source for name, each in self.links.procedures.items()}
        return ev.Replaying(
            procedure=procedure.id,
            title=shorten(call_text(procedure.name, self.args), 300),
            name=procedure.name,
            args=self.args,
            call_id=call_id,
            final=final,
            tokens_before=procedure.unaided.tokens,
            model_calls_before=procedure.unaided.model_calls,
            replay=Pinned(source=procedure.source, args=self.args, now=now, others=others).model_dump(mode="json"),
        )


def require_runnable(library: Library, procedure: Procedure, tools: Mapping[str, Tool]) -> Links:
    if procedure.retired:
        raise InputError(f"{procedure.name} is retired: {procedure.reason}. `procedures --approve` brings it back.")
    links = link(procedure.program, tools, library)
    if links.missing:
        raise InputError(f"{procedure.name} calls {links.missing[0]}, which is no tool or usable procedure here.")
    return links


def start_for_goal(library: Library, goal: str, tools: Mapping[str, Tool], now: datetime) -> Start | None:
    """The procedure that knows this wording, if there is just one that can run here."""
    found = best_route(
        goal, library.worded_like(goal), now, lambda each: not link(each.program, tools, library).missing
    )
    return Start.of(library, *found, tools) if found else None


class DirectCall(NamedTuple):
    """What a run that needs no routing is made of."""

    goal: str
    input: JsonValue
    procedure: ProcedureCall


def direct_call(library: Library, name: str, args: Mapping[str, object], tools: Mapping[str, Tool]) -> DirectCall:
    procedure = library.get(name)
    require_runnable(library, procedure, tools)
    return call_of(procedure, args)


def call_of(procedure: Procedure, args: Mapping[str, object], *, is_row: bool = False) -> DirectCall:
    """The goal is the user's word, so a row or an argument `input` stays out of it: someone else wrote those."""
    program = procedure.program
    checked = program.to_json(conceal(dict(args)))
    call, description = ProcedureCall(name=procedure.id, args=checked), shorten(program.description, 1000)
    if checked and (is_row or INPUT in checked):
        is_whole = checked.keys() == {INPUT} and str(checked[INPUT] or "").strip()
        return DirectCall(procedure.runbook or description, checked[INPUT] if is_whole else checked, call)
    return DirectCall(f"{description}\n{shorten(call_text(program.name, checked), 10_000)}", None, call)
