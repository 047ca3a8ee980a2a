"""A lane holds the queued runs that need the same tools. Each start of a batch has its own, with its limits."""

from collections.abc import Iterable
from typing import Self
from uuid import uuid4

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from ...formats.text import digest
from ...settings.validation import validated
from ...tools.sources import ToolSources


class Limits(BaseModel):
    jobs: int = Field(4, ge=1, le=256)
    """Runs at a time, in each process."""
    requests_per_minute: PositiveFloat | None = None
    max_total_tokens: PositiveInt | None = None


def checked_limits(**given: object) -> Limits:
    return validated(Limits, given, "A batch")


class Lane(BaseModel):
    id: str
    tools: list[str]
    sources: ToolSources | None
    """`None` when the tools are Python objects, which no other process can open."""
    batch: str | None = None
    limits: Limits | None = None

    @classmethod
    def for_tools(cls, tools: Iterable[str], sources: ToolSources | None) -> Self:
        """The same in every process that has these tools, and after a restart."""
        names = sorted(tools)
        return cls(id=digest(names, sources and sources.model_dump_json()), tools=names, sources=sources)

    @classmethod
    def for_batch(cls, tools: Iterable[str], sources: ToolSources | None, batch: str, limits: Limits) -> Self:
        return cls(id=uuid4().hex[:16], tools=sorted(tools), sources=sources, batch=batch, limits=limits)
