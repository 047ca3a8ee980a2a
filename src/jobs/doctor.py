"""Checks of everything that a run needs. Only what the settings name is contacted."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..errors import PengenuityError, ProviderError, StorageError
from ..memory.internals import store_of
from ..memory.memory import Memory
from ..memory.store.store import Store
from ..models.gateway import Gateway
from ..models.trial import try_tool_call
from ..settings import Settings, load_settings
from ..storage.housekeeping import damage
from .notices.outbox import count_unsent
from .notices.sender import apprise_for
from .triggers.state import BY_A_PERSON
from .triggers.trigger import Trigger

_SECONDS = 10


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str


def examine(directory: Path | None, namespace: str | None, model: str | None) -> Iterator[Finding]:
    settings = load_settings({"directory": directory, "namespace": namespace})
    with ExitStack() as stack:
        opened: list[Memory] = []

        def database() -> str:
            opened.append(stack.enter_context(Memory(directory, namespace)))
            return _database(opened[0])

        yield _finding("database", database)
        for memory in opened:
            yield _finding("embedder", lambda memory=memory: _embedder(memory))  # type: ignore[misc]
            store_of(memory).vectors.repair()
            status = store_of(memory).vectors.status()
            detail = f"{status.index}, {status.mode}, {status.pending} changes pending. {status.detail}".strip()
            yield Finding("vector index", status.mode != "Fallback", detail)
            for name in settings.triggers:
                yield _finding(f"trigger {name}", partial(_trigger, store_of(memory), name))
            if settings.notify:
                yield _finding("notices", partial(_notices, store_of(memory)))
    found = _finding("model", lambda: _model(Gateway(model, settings), settings))
    yield found
    if model and found.ok:  # only a model that was named, since this costs tokens
        yield _finding("tool call", lambda: try_tool_call(model, settings))
    yield _finding("web search", lambda: _search(settings))


def _finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, check())
    except PengenuityError as error:
        return Finding(name, False, str(error))


def _database(memory: Memory) -> str:
    database = store_of(memory).database
    if found := damage(database):
        raise StorageError(f"The database is damaged ({found}). Put a backup in its place.")
    return f"SQLite in {database.directory}" if database.is_sqlite else f"PostgreSQL at {database.engine.url}"


def _embedder(memory: Memory) -> str:
    embeddings = store_of(memory).embeddings
    vector = embeddings.embed_query("probe")
    if embeddings.embedder is None or vector is None:
        return "none: recall is by keywords alone"
    with store_of(memory).database.read() as connection:
        embeddings.check(connection, len(vector))
    return f"{embeddings.embedder.name}, {len(vector)} dimensions"


def _trigger(store: Store, name: str) -> str:
    trigger = Trigger(store, name)
    trigger.check_secret()
    found = trigger.overview()
    if found.problem or found.paused not in (None, BY_A_PERSON):
        raise PengenuityError(found.problem or f"It has paused itself. {found.paused}")
    return found.paused or f"{found.kind} {found.when}"


def _notices(store: Store) -> str:
    for number, address in enumerate(store.settings.notify, 1):
        apprise_for(address.get_secret_value(), number)
    if unsent := count_unsent(store):
        raise PengenuityError(f"Notices that their receiver has not taken: {unsent:,}.")
    return "every address is well formed, and no notice is overdue"


def _model(gateway: Gateway, settings: Settings) -> str:
    gateway.validate()
    spec = gateway.spec
    assert spec
    if spec.kind == "local":
        from ..models.local.weights import DOWNLOAD_GB, find_weights

        return (
            f"{spec}: {find_weights(spec.name) or f'not downloaded yet; the first run fetches it ({DOWNLOAD_GB} GB)'}"
        )
    return f"{spec}: {_listing(spec.base_url, spec.name, settings)}" if spec.kind == "server" else str(spec)


def _listing(base_url: str, name: str, settings: Settings) -> str:
    """What the server's list of models says of this one. Asking costs no tokens."""
    import openai

    from ..models.clients.sdk import openai_client

    try:
        with openai_client(base_url, settings.chat.key, _SECONDS) as client:
            listed = {entry["id"]: entry for entry in json.loads(client.get("/models", cast_to=str))["data"]}
    except openai.APIConnectionError as error:
        raise ProviderError(f"{base_url} cannot be reached: {error.__cause__ or error}.") from error
    except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
        raise ProviderError(f"{base_url} refused the key. Check OPENAI_API_KEY.") from error
    except (openai.APIStatusError, ValueError, KeyError, TypeError):
        return "the server answers, but does not list its models"
    if name not in listed:
        return f"the server does not list it. It has {', '.join(list(listed)[:10]) or 'none'}"
    if listed[name].get("shutdown_date"):
        return f"it shuts down on {listed[name]['shutdown_date']}"
    size = listed[name].get("max_model_len") or listed[name].get("context_length")  # vLLM's word, and OpenRouter's
    is_news = size and not settings.chat.context_tokens
    return f"listed, with a context of {size} tokens. Set chat.context_tokens: {size}" if is_news else "listed"


def _search(settings: Settings) -> str:
    from ..tools.builtin.web.search import provider_name

    name = provider_name(settings.tools)
    return {"none": "off", "google": "Google, which closes on 2027-01-01; DuckDuckGo is the fallback"}.get(name, name)
