"""Beliefs and identity, which only the user sets."""

from fnmatch import fnmatchcase

from pydantic import Field

from .section import Section, Share


class Belief(Section):
    name: str = Field(min_length=1, max_length=200)
    statement: str = Field(min_length=1, max_length=2000)
    category: str = "general"
    confidence: Share = 0.7
    valence: float = Field(default=0, ge=-1, le=1)
    stability: Share = 0.5
    """At 1, no evidence moves its confidence."""
    activation: tuple[str, ...] = ()
    """Words or phrases that bring it into play. With none, it is always in play."""
    favour: tuple[str, ...] = ()
    """Memories with one of these words or tags rank higher."""
    avoid: tuple[str, ...] = ()
    """Memories with one of these rank lower."""
    hide: tuple[str, ...] = ()
    """Memories with one of these are not recalled."""


class Identity(Section):
    self_concept: str | None = None
    """How the agent sees itself."""
    purpose: str | None = None
    """What it is for."""
    agency: tuple[str, ...] = ()
    """What it believes that it can and cannot do."""
    groups: tuple[str, ...] = ()
    """The groups that it belongs to."""
    boundaries: tuple[str, ...] = ()
    """What it will not do, in words for the prompt."""
    forbidden_tools: tuple[str, ...] = ()
    """Tools that it never calls: names, or patterns such as `delete_*`."""
    emotional_baseline: float = Field(default=0, ge=-1, le=1)
    """Its usual tone, from grave (-1) to cheerful (1)."""
    threat_sensitivity: Share = 0.5
    """How wary it is of risks."""
    change_resistance: Share = 0.5
    """How far it slows the change of every belief."""

    def forbids(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.forbidden_tools)
