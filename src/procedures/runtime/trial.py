"""How a program did on one of its tests."""

from dataclasses import dataclass, field

from ..store.recording import Recording
from .dry_run import DryRun


@dataclass
class Trial:
    """How a program did on a recording."""

    recording: Recording
    """With the program's arguments, and with any results that had to be looked up."""
    failure: str | None = None
    sites: set[str] = field(default_factory=set)
    """The side effects that it reached."""
    reads: list[str] = field(default_factory=list)
    """Those that it made on a run's results."""
    borrowed: list[str] = field(default_factory=list)
    """Reads that were given the result of a call with other arguments. Nothing shows that they are right."""
    dry_run: DryRun = field(default_factory=DryRun)
    """What it did on a case."""

    @property
    def confirms(self) -> bool:
        return self.recording.confirmed and not self.failure and not self.borrowed
