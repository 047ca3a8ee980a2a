"""The one way to a chat model: ask it for a validated object, or have it choose an action."""

from collections.abc import Collection, Sequence
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload

from pydantic import BaseModel

from ..errors import InputError
from ..settings import Settings
from .pacing import Pacer
from .request import Action, Choice, JsonSchema, Options, Protocol
from .spec import ModelSpec, require_key, resolve_model

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import BaseMessage

    from .dialogue import Dialogue

T = TypeVar("T", bound=BaseModel)

ANY_TEXT: JsonSchema = {"type": "string"}
DEFAULT_CONTEXT_TOKENS = 8192
OPENAI_CONTEXT_TOKENS = 128_000
LOCAL_OUTPUT_TOKENS = 512


class Gateway:
    """Loads nothing until its first request. Threads may share one, and then share what it learns of the server.

    Messages may hold native tool calls and `ToolMessage`s; they are reworded for a server that has no such thing.
    """

    def __init__(self, model: "str | BaseChatModel | None", settings: Settings) -> None:
        if not isinstance(model, str | None) and not hasattr(model, "invoke"):
            raise InputError(f"The model must be a name or a LangChain chat model, not {type(model).__name__}.")
        self._model = model
        self._settings = settings
        self._dialogue: Dialogue | None = None
        self._loading = Lock()

    @cached_property
    def spec(self) -> ModelSpec | None:
        """The named model, or None for one that was given as an object."""
        return resolve_model(self._model, self._settings) if isinstance(self._model, str | None) else None

    @property
    def is_small(self) -> bool:
        """Whether this is the local model, for which every token of a prompt costs noticeable time."""
        return self.spec is not None and self.spec.kind == "local"

    @property
    def context_tokens(self) -> int:
        """The room for a prompt and its reply. It shrinks when the server turns out to have less."""
        endpoint = self._dialogue.endpoint if self._dialogue else None
        profile = getattr(endpoint.model if endpoint else self._model, "profile", None) or {}
        usual = OPENAI_CONTEXT_TOKENS if self.spec and self.spec.is_openai else DEFAULT_CONTEXT_TOKENS
        stated: int = self._settings.chat.context_tokens or profile.get("max_input_tokens") or usual
        return min(stated, endpoint.prompt_tokens or stated) if endpoint and not self.is_small else stated

    @overload
    def ask(self, messages: "Sequence[BaseMessage]", schema: type[T], **options: Unpack[Options]) -> T: ...
    @overload
    def ask(self, messages: "Sequence[BaseMessage]", schema: JsonSchema, **options: Unpack[Options]) -> Any: ...
    def ask(self, messages: "Sequence[BaseMessage]", schema: type[T] | JsonSchema, **options: Unpack[Options]) -> Any:
        """A reply that fits `schema`. The local model is bound by the schema but not shown it."""
        from .questions import ObjectQuestion

        return self.load().ask(ObjectQuestion(messages, schema, brief=self.is_small), options)

    def choose(
        self,
        messages: "Sequence[BaseMessage]",
        actions: Sequence[Action],
        *,
        answer: JsonSchema | None = ANY_TEXT,
        unlisted: Collection[str] = (),
        think: bool = False,
        **options: Unpack[Options],
    ) -> Choice:
        """A call of one action, whose arguments are for the caller to validate, or an answer.

        `answer` narrows the answer where the server enforces schemas; None demands a call. `unlisted` names tools
        that are not shown but may be called. `think` makes a JSON reply start with a thought.
        """
        from .questions import ChoiceQuestion

        return self.load().choose(ChoiceQuestion(messages, actions, answer, unlisted, think, self.is_small), options)

    def validate(self) -> None:
        """Refuse a model that cannot work, before a run is made for it. Nothing is loaded or contacted."""
        if self.spec and self.spec.kind == "local":
            from .local.weights import find_weights

            find_weights(self.spec.name)
        elif self.spec and self.spec.kind == "provider":
            self.load()
        elif self.spec:
            require_key(self.spec, self._settings.chat)

    @property
    def is_loaded(self) -> bool:
        return self._dialogue is not None

    def load(self) -> "Dialogue":
        with self._loading:
            self._dialogue = self._dialogue or self._connect()
            return self._dialogue

    def _connect(self) -> "Dialogue":
        from .dialogue import Dialogue
        from .endpoint import Endpoint
        from .loading import load_model

        chat, spec = self._settings.chat, self.spec
        model: Any = load_model(spec, chat) if spec else self._model
        endpoint = Endpoint(model, str(spec or type(model).__name__), Pacer(chat.requests_per_minute))
        output_limit = chat.max_output_tokens or (LOCAL_OUTPUT_TOKENS if self.is_small else None)
        if self.is_small or chat.context_tokens:
            room = self.context_tokens
            endpoint.prompt_tokens = room - min(output_limit or LOCAL_OUTPUT_TOKENS, room // 2)
        protocols: list[Protocol] = ["tools", "schema", "prompt"] if endpoint.speaks_openai else ["tools", "prompt"]
        if chat.protocol != "auto":
            protocols = [chat.protocol]
        elif self.is_small:
            protocols = ["schema", "prompt"]
        if spec and spec.is_openai:
            endpoint.refused.add("max_tokens")  # it has the newer name there
        trusted = not endpoint.speaks_openai or "api.openai.com" in (model.openai_api_base or "api.openai.com")
        return Dialogue(endpoint, protocols, trust_tools=trusted, output_limit=output_limit)
