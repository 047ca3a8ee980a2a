"""A stored procedure: its latest version, that version's grants, and whether it is retired."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ...memory.records import new_id
from ...system import clock
from ..source.program import Program, read_source
from ..source.python_text import function_name
from .grants import ANSWER, Basis, Grants
from .recording import Cost, RecordedCall

PROCEDURE = "procedure"
"""The type of its memory record."""
BY_HAND = "by hand"
"""In place of a run, in `Procedure.retired`."""
_ACTS = ":acts"

Author = Literal["person", "model", "tracer"]
Trust = Literal["draft", "trusted", "retired"]


class Version(BaseModel):
    number: int
    at: datetime
    author: Author
    reason: str
    source: str
    runbook: str | None = None
    grants: Grants | None = None
    """As they were when the next version came. A rollback brings them back."""


class Procedure(BaseModel):
    id: str = Field(default_factory=lambda: f"{PROCEDURE}-{new_id()[:8]}")
    source: str
    author: Author
    runbook: str | None = None
    version: int = 0
    written_at: datetime = Field(default_factory=clock.now)
    """When that version was stored."""
    revision: int = 0
    """Counts its versions and each change to its trust, so that a decision on an older state can be refused."""
    grants: Grants = Field(default_factory=Grants)
    retired: dict[str, str] = {}
    """The reasons, by the run that was judged. Only a person removes one."""
    signatures: dict[str, str] = {}
    """Of its tools, as they were last seen."""
    verified_at: datetime | None = None
    unaided: Cost = Cost()
    """What such a goal cost a model alone, where that is known."""
    failure_points: dict[str, int] = {}
    """Why it has handed over, and how often."""
    next_rewrite: int = 0
    """The hand-overs to wait for before a model that could not extend it is asked again."""

    @property
    def program(self) -> Program:
        return read_source(self.source)

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def trust(self) -> Trust:
        """How it is shown and ranked. Whether a call may run is for `Gate` to say."""
        return "retired" if self.retired else "draft" if self.reason else "trusted"

    @property
    def reason(self) -> str | None:
        """Why it is not trusted, leaving aside what has become of rules and documents."""
        basis = self.grants.basis
        now = Basis(tools=self.signatures, rules=basis.rules, documents=basis.documents)
        return next(iter(self.retired.values()), None) or self.grants.lacking(ANSWER, now)

    @property
    def acts(self) -> bool:
        """Whether a tool that it is known to call has side effects."""
        return bool(self.changing_tools)

    @property
    def changing_tools(self) -> set[str]:
        return {name for name in self.program.calls if self.signatures.get(name, "").endswith(_ACTS)}

    @property
    def earns_grants(self) -> bool:
        """A trace cannot show why a change was made, so only a person can vouch for one."""
        return not (self.retired or (self.author == "tracer" and self.acts))

    def see_tools(self, signatures: Mapping[str, str]) -> None:
        """One that it has never met is taken to be what its grants were given for."""
        self.signatures |= signatures
        self.grants.basis.tools = {**signatures, **self.grants.basis.tools}


def signatures_of(calls: Iterable[RecordedCall]) -> dict[str, str]:
    known = (call for call in calls if call.signature)
    return {function_name(call.tool): signature(call.signature, read_only=call.read_only) for call in known}


def signature(of_arguments: str, *, read_only: bool) -> str:
    """A tool that comes to have side effects has changed, too."""
    return of_arguments if read_only else of_arguments + _ACTS
