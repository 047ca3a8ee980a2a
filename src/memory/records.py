"""The one shape that every kind of memory has."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args
from uuid import uuid4

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from ..formats.dates import Time
from ..settings.section import Share
from ..settings.validation import validated
from ..system import clock

if TYPE_CHECKING:
    from ..storage.schema import AnyRow

Kind = Literal["semantic", "episodic", "procedural", "strategic", "document"]
Layer = Literal["working", "short", "long"]
Status = Literal["active", "archived", "forgotten"]
Origin = Literal["user", "agent", "file", "caller"]

KINDS: tuple[Kind, ...] = get_args(Kind)
MEMORY_KINDS: tuple[Kind, ...] = tuple(kind for kind in KINDS if kind != "document")
EXCEPTIONAL_TYPES = ("near_miss", "breakthrough", "surprise")
EMBEDDED_AS = "embedded_as"
ENTITY, SUMMARY = "entity", "summary"  # types of semantic memories
SOLVED_RUN = "precedent"  # the type of a goal that a model solved, kept until a procedure is written from it
STORE_ITEM = "store_item"  # the type of a LangGraph store's items, which may be any user's
MAX_TEXT_LENGTH = 1_000_000
_MOST_USES = 2**31 - 1


def _without_nul(id: str) -> str:
    if "\x00" in id:
        raise ValueError("it holds a NUL character")
    return id


def new_id() -> str:
    return uuid4().hex[:16]


Label = Annotated[str, Field(min_length=1, max_length=500)]


class Source(BaseModel):
    """Where a memory came from: an episode, a tool call of a run, or a file or page."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    episode: str | None = None
    run: str | None = None
    step: int | None = None
    tool: str | None = None
    uri: str | None = None


class Resonance(BaseModel):
    """How a memory sits with one of the agent's beliefs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    belief: str
    state: Literal["integrated", "conflicting"]
    influence: float
    """How far it moved that belief's confidence."""


class Details(BaseModel):
    """The typed fields of one kind. Other fields are kept as they are."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


class EpisodeDetails(Details):
    action: str | None = None
    context: str | None = None
    result: str | None = None
    valence: float = Field(0, ge=-1, le=1)
    verified: bool = False


class FactDetails(Details):
    subject: str | None = None
    relation: str | None = None
    object: str | None = None
    confidence: Share = 1
    contradictions: list[str] = []
    categories: list[str] = []
    related: list[str] = []
    aliases: list[str] = []
    valid_from: Time | None = None
    valid_until: Time | None = None
    last_validated: Time | None = None


class StrategyDetails(Details):
    pattern: str | None = None
    evidence: list[str] = []
    confidence: Share = 0.5
    successes: int = 0
    failures: int = 0
    adaptations: list[str] = []
    applies_to: str | None = None


_DETAILS: dict[Kind, type[Details]] = {
    "episodic": EpisodeDetails,
    "semantic": FactDetails,
    "strategic": StrategyDetails,
}


class Record(BaseModel):
    """One memory."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: Annotated[Label, AfterValidator(_without_nul)] = Field(default_factory=new_id)
    text: str = Field(max_length=MAX_TEXT_LENGTH)
    title: str | None = None
    kind: Kind = "semantic"
    type: Label | None = None
    layer: Layer = "short"
    status: Status = "active"
    tags: list[Label] = []
    importance: Share = 0.5
    actor: Label | None = None
    thread: Label | None = None
    at: Time = Field(default_factory=clock.now)
    """When it happened."""
    origin: Origin = "user"
    """Who wrote it. Upkeep leaves a `caller`'s records (a vector store's, a LangGraph store's) alone."""
    sources: list[Source] = []
    metadata: dict[str, JsonValue] = {}
    details: dict[str, JsonValue] = {}
    resonance: list[Resonance] = []
    pinned: bool = False
    explicit: bool = False
    """The user asked for it to be remembered, so cleanup leaves it."""
    decay_rate: float = Field(1, ge=0, le=1000)
    """How fast it moves along the forgetting curve. Use lowers it."""
    uses: int = Field(0, ge=0, le=_MOST_USES)
    successes: int = Field(0, ge=0, le=_MOST_USES)
    """Uses by runs that succeeded."""
    last_used_at: Time | None = None
    expires_at: Time | None = None
    created_at: Time = Field(default_factory=clock.now)
    updated_at: Time = Field(default_factory=clock.now)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= clock.now()

    @model_validator(mode="after")
    def _check_details(self) -> Self:
        if self.details and self.kind in _DETAILS:
            self.details = _DETAILS[self.kind].model_validate(self.details).model_dump(mode="json", exclude_unset=True)
        return self


class Hit(Record):
    """A recalled memory, with how well and why it matched."""

    score: float
    """Orders the hits of one query."""
    relevance: float = 1
    """From 0 to 1, and comparable between queries. A memory that was listed by filters alone has 1."""
    reasons: list[str]
    namespace: str


class Recollection(BaseModel):
    """A memory as it was put before the model."""

    model_config = ConfigDict(frozen=True)

    id: str
    kind: str
    text: str
    age: str
    source: str
    episode: str | None = None
    """For what a tool once said, the episode of that call."""

    @property
    def line(self) -> str:
        return f"- {self.text} ({self.source}, {self.age})"


def make_record(fields: Mapping[str, Any]) -> Record:
    """A validated record, or an error that names the bad field."""
    return validated(Record, fields, "A memory")


def searchable_text(record: "Record | AnyRow") -> str:
    """What keywords find."""
    heading = record.title or record.actor
    return f"{heading}: {record.text}" if heading else record.text


def embedded_text(record: "Record | AnyRow") -> str:
    """What is embedded. The agent may give a gist in `details`, or a number of characters. "" is not embedded."""
    gist = record.details.get(EMBEDDED_AS) if record.origin == "agent" else None
    if isinstance(gist, int):
        return record.text[:gist]
    return gist if isinstance(gist, str) else searchable_text(record)
