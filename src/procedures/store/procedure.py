"""A stored procedure: its source, how far it is trusted, and its record so far."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from ...memory.records import new_id
from ...system import clock
from ..source.program import Program, read_source
from ..source.python_text import function_name
from .recording import Cost, RecordedCall

PROCEDURE = "procedure"
"""The type of its memory record."""
BY_HAND = "by hand"
"""In place of a run, in `objections`."""
GO_AHEADS = 3
NEW_RULE = "a standing rule has not been weighed against it yet"
_ACTS = ":acts"

Author = Literal["person", "model", "tracer"]
State = Literal["draft", "trusted", "retired"]


class Version(BaseModel):
    number: int
    at: datetime
    author: Author
    reason: str
    source: str


class Figures(BaseModel):
    runs: int = 0
    hand_overs: int = 0
    wrong: int = 0
    """Runs whose answer failed a check or was rated bad."""
    seconds: float = 0
    tokens_saved: int = 0
    """Against the run that a model made alone, less what writing, routing and go-aheads have cost."""

    @property
    def successes(self) -> int:
        return max(self.runs - self.hand_overs - self.wrong, 0)


class Procedure(BaseModel):
    id: str = Field(default_factory=lambda: f"{PROCEDURE}-{new_id()[:8]}")
    source: str
    author: Author
    version: int = 0
    distrusted: int = 0
    """How often its trust has fallen. A change that was prepared before that is not stored."""
    doubt: str | None = None
    """Why it is a draft."""
    is_held: bool = False
    """Each run needs a judgment that the code does not make, so runs that went well do not settle the doubt."""
    go_aheads: int = 0
    """In a row, as a draft."""
    sites: dict[str, int] | None = None
    """In a model's code, the go-aheads in a row of each call with side effects. A confirmed run counts for all."""
    objections: dict[str, str] = {}
    """Why it is retired, by the run that was judged."""
    signatures: dict[str, str] = {}
    """Of its tools, when it was last verified."""
    rules: list[str] = []
    """Digests of the standing rules that it has been weighed against."""
    verified_at: datetime | None = None
    unaided: Cost = Cost()
    """What such a goal cost a model alone, where that is known."""
    failure_points: dict[str, int] = {}
    """Why it has handed over, and how often."""
    next_rewrite: int = 0
    """The hand-overs to wait for before a model that could not extend it is asked again."""
    figures: Figures = Field(default_factory=Figures)

    @property
    def program(self) -> Program:
        return read_source(self.source)

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def state(self) -> State:
        return "retired" if self.objections else "draft" if self.doubt else "trusted"

    @property
    def reason(self) -> str | None:
        """Why it is not trusted."""
        return next(iter(self.objections.values()), self.doubt)

    @property
    def acts(self) -> bool:
        """Whether a tool that it is known to call has side effects."""
        return any(known.endswith(_ACTS) for known in self.signatures.values())

    @property
    def lineage(self) -> dict[str, Any]:
        """What a rewrite keeps."""
        return self.model_dump(include={"id", "version", "distrusted", "failure_points"})

    def may_act_at(self, site: str) -> bool:
        """Whether a side effect at this place in the code may run unattended."""
        return self.state == "trusted" and (self.sites is None or self.sites.get(site, 0) >= GO_AHEADS)

    def distrust(self, doubt: str, *, hold: bool = False) -> None:
        if hold or not self.is_held:
            self.doubt, self.is_held, self.go_aheads = doubt, hold, 0

    def approve(self) -> None:
        """A person vouches for all of the code."""
        self.doubt, self.is_held, self.sites, self.objections, self.verified_at = None, False, None, {}, clock.now()

    def confirm(self, sites: Collection[str] = (), calls: Iterable[RecordedCall] = ()) -> None:
        """It has reproduced a confirmed run, which made these calls and reached these side effects."""
        if self.changed_tools(signatures_of(calls)):
            return  # that run had the tools as they were before
        self.verified_at = clock.now()
        if not self.is_held:
            self.doubt = None
        if self.sites is not None:
            self.sites |= dict.fromkeys(sites, GO_AHEADS)

    def count_go_ahead(self, sites: Collection[str], *, given: bool) -> None:
        if (known := self.sites) is not None:
            known |= {site: known.get(site, 0) + 1 if given else 0 for site in sites}
        if self.doubt and not self.is_held:
            self.go_aheads = self.go_aheads + 1 if given else 0
            if self.go_aheads >= GO_AHEADS:
                self.confirm()

    def changed_tools(self, signatures: Mapping[str, str]) -> list[str]:
        return sorted(name for name, known in self.signatures.items() if signatures.get(name, known) != known)


def signatures_of(calls: Iterable[RecordedCall]) -> dict[str, str]:
    known = (call for call in calls if call.signature)
    return {function_name(call.tool): signature(call.signature, read_only=call.read_only) for call in known}


def signature(of_arguments: str, *, read_only: bool) -> str:
    """A tool that comes to have side effects has changed, too."""
    return of_arguments if read_only else of_arguments + _ACTS
