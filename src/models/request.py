"""What callers hand to the gateway, and what they get back."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from .usage import Usage

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage
    from langchain_core.runnables import RunnableConfig

JsonSchema = Mapping[str, Any]
Protocol = Literal["tools", "schema", "prompt"]


@dataclass(frozen=True)
class Action:
    """Something that the model may choose to call."""

    name: str
    description: str
    parameters: JsonSchema
    read_only: bool = False


@dataclass(frozen=True)
class RequestedCall:
    id: str
    name: str
    args: dict[str, Any]
    """For the caller to validate."""


@dataclass(frozen=True)
class Turn:
    """One reply of the model: its calls, or with no calls, its answer."""

    message: "AIMessage"
    """To be sent back in later requests, followed by one `ToolMessage` for each call."""
    calls: list[RequestedCall]
    text: str


@dataclass(frozen=True)
class Purpose:
    """What a request is booked to."""

    run: str | None = None
    procedure: str | None = None
    """Its id, or its name while it is being written."""
    trigger: str | None = None


@dataclass(frozen=True)
class Retry:
    """A request has failed, and will be sent again."""

    reason: str
    seconds: float
    """Until then."""
    is_rate_limit: bool


class Options(TypedDict, total=False):
    """What every call of the gateway takes."""

    on_usage: Callable[[Usage], None] | None
    """Called after every request, failed ones too. It may raise, to enforce a budget."""
    before_request: Callable[[], None] | None
    """Called before every request. It may wait, as a rate limit does, or raise."""
    on_retry: Callable[[Retry], None] | None
    purpose: Purpose | None
    config: "RunnableConfig | None"
    max_tokens: int | None
    """The expected length of the reply. One that is cut there is asked for again, with more room."""
    temperature: float | None
    seed: int | None
    timeout: float | None
    """Seconds for the whole call, retries included."""
    should_stop: Callable[[], bool] | None
    """Polled while a request or a wait lasts. If it is true, `StoppedError` is raised."""
    on_restart: Callable[[], None] | None
    """Called when the text that `on_text` has had so far is void, and the reply starts again."""
    attempts: int
    """Requests after which a reply that cannot be used is given up on. By default 3."""
    never_cut: bool
    """A prompt that is too long raises `ContextError`, where it would otherwise be cut."""


@dataclass(frozen=True)
class Request:
    """One prompt, worded for one protocol."""

    messages: "Sequence[BaseMessage]"
    tools: Sequence[dict[str, Any]] = ()
    must_call: bool = False
    continues: bool = False
    """Later requests will begin as this one does, so it is worth caching."""
    schema: JsonSchema | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None


def new_call_id() -> str:
    """Mistral takes only nine letters or digits."""
    return secrets.token_hex(5)[:9]
