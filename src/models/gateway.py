"""The one way to a chat model: ask it for a validated object, or for its next turn."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from pydantic import BaseModel

from ..errors import InputError
from ..settings import Settings
from ..settings.models import ChatSettings
from .money.prices import Pricing, pricing_of
from .profiles import ModelProfile, profile_of, provider_of, url_of
from .request import Action, JsonSchema, Options, Turn
from .spec import ModelSpec, require_server, resolve_model

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import BaseMessage

    from .money.ledger import Ledger, Store
    from .sending.asking import Asker

T = TypeVar("T", bound=BaseModel)

_SHARED_WITH_READER = {"api_key", "base_url", "timeout", "requests_per_minute", "local_threads"}
"""The other chat settings describe the main model, and would be wrong for another."""


class Gateway:
    """Loads nothing until its first request. Threads may share one, and then share what it learns of the server.

    Messages may hold native tool calls and `ToolMessage`s; they are reworded for a server that has no such thing.
    """

    def __init__(self, model: "str | BaseChatModel | None", settings: Settings, ledger: "Ledger | None" = None) -> None:
        if not isinstance(model, str | None) and not hasattr(model, "invoke"):
            raise InputError(f"The model must be a name or a LangChain chat model, not {type(model).__name__}.")
        self._model = model
        self._settings = settings
        self._ledger = ledger
        self._asker: Asker | None = None
        self._loading = Lock()

    @classmethod
    def of(cls, store: "Store", model: "str | BaseChatModel | None") -> Self:
        """With the settings of a store, whose ledger gets each request."""
        from .money.ledger import Ledger

        return cls(model, store.settings, Ledger(store.database, store.namespace))

    @cached_property
    def spec(self) -> ModelSpec | None:
        """The named model, or None for one that was given as an object."""
        return resolve_model(self._model, self._settings) if isinstance(self._model, str | None) else None

    @cached_property
    def profile(self) -> ModelProfile:
        return profile_of(self.spec, self._settings.chat, self._model)

    @property
    def name(self) -> str:
        """As `--model` takes it, or as a LangChain object calls itself."""
        return str(self.spec) if self.spec and self.spec.provider else self.pricing.model

    @cached_property
    def provider(self) -> str:
        spec = self.spec
        return provider_of(spec, self._model).name or (spec.provider if spec else type(self._model).__name__)

    @cached_property
    def pricing(self) -> Pricing:
        return pricing_of(self.spec, self._model, self._settings.chat.prices)

    @cached_property
    def reader(self) -> "Gateway":
        """The model that reads and chooses for programs: `chat.reader`, or else this one."""
        chat = self._settings.chat
        if not chat.reader or resolve_model(chat.reader, self._settings) == self.spec:
            return self
        shared = {name: getattr(chat, name) for name in _SHARED_WITH_READER}
        own = ChatSettings.model_construct(prices=chat.reader_prices, **shared)
        return Gateway(chat.reader, self._settings.model_copy(update={"chat": own}), self._ledger)

    @property
    def context_tokens(self) -> int:
        """The room for a prompt and its reply. It shrinks when the server turns out to have less."""
        stated = self.profile.context_tokens
        return min(stated, self._asker.prompt_limit.tokens or stated) if self._asker else stated

    @overload
    def ask(self, messages: "Sequence[BaseMessage]", schema: type[T], **options: Unpack[Options]) -> T: ...
    @overload
    def ask(self, messages: "Sequence[BaseMessage]", schema: JsonSchema, **options: Unpack[Options]) -> Any: ...
    def ask(self, messages: "Sequence[BaseMessage]", schema: type[T] | JsonSchema, **options: Unpack[Options]) -> Any:
        """A reply that fits `schema`. A small model is bound by the schema but not shown it."""
        from .questions import ObjectQuestion

        return self.load().ask(ObjectQuestion(messages, schema, brief=self.profile.small), options)

    def turn(
        self,
        messages: "Sequence[BaseMessage]",
        actions: Sequence[Action],
        *,
        unlisted: Collection[str] = (),
        on_text: Callable[[str], None] | None = None,
        **options: Unpack[Options],
    ) -> Turn:
        """The model's next calls, or its answer, which `on_text` gets as it is written.

        `unlisted` names tools that are not shown but may be called.
        """
        from .questions import TurnQuestion
        from .questions.prompting import with_images_placed

        asker = self.load()
        messages = with_images_placed(messages, sees_images=self.profile.sees_images)
        question = TurnQuestion(messages, actions, unlisted if actions else (), brief=self.profile.small)
        return asker.turn(question, options, on_text)

    def validate(self) -> None:
        """Refuse a model that cannot work, before a run is made for it. Nothing is loaded or contacted."""
        if self.spec and self.spec.kind == "local":
            from .local.weights import find_weights

            find_weights(self.spec.name)
        elif self.spec and self.spec.kind == "provider":
            self.load()
        elif self.spec:
            require_server(self.spec, self._settings.chat)
        if self.reader is not self:
            self.reader.validate()

    @property
    def is_loaded(self) -> bool:
        return self._asker is not None

    def load(self) -> "Asker":
        with self._loading:
            self._asker = self._asker or self._connect()
            return self._asker

    def _connect(self) -> "Asker":
        from .clients.calling import ChatClient
        from .clients.loading import load_model
        from .sending.asking import Asker
        from .sending.endpoint import Endpoint
        from .sending.metering import Meter

        chat, spec = self._settings.chat, self.spec
        model = load_model(spec, self.profile, chat) if spec else self._model
        self.profile = profile_of(spec, chat, model)  # a provider's package knows more about its models
        endpoint = Endpoint(
            ChatClient(model, self.profile),
            Meter(self.name, self.provider, url_of(spec, model), self.pricing, self._ledger),
            label=str(spec or type(model).__name__),
            key_variable=provider_of(spec, model).key_variable,
            requests_per_minute=chat.requests_per_minute,
            timeout=chat.timeout if spec and spec.kind != "local" else None,  # a user's object has its own
        )
        return Asker(endpoint, self.profile)
