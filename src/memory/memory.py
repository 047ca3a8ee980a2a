"""`Memory`, the public interface to one namespace of a store."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from ..errors import InputError, naming
from ..models.embeddings import load_embedder
from ..models.gateway import Gateway
from ..settings import load_settings
from . import editing, graph, reports, writing
from .forgetting import restore
from .forgetting.forget import forget_by_id
from .forgetting.purge import purge_memory, purge_namespace
from .forgetting.report import Forgotten
from .internals import HoldsStore
from .lifecycle import Removal
from .profile import as_text, shown_profile
from .recall import Search, recall
from .records import Hit, Kind, Layer, Record
from .store.backend import Backend
from .store.store import Store
from .transfer import exporting, importing
from .upkeep import layers
from .upkeep.cleanup import cleanup
from .upkeep.dedupe import Merge, dedupe
from .upkeep.reflect import Reflection, reflect

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel


class Memory(HoldsStore):
    """Procedural, semantic and episodic memories in a folder. Arguments left out come from the settings.

    Args:
        directory: The data folder.
        namespace: Isolates memories, links, statistics and runs.
        embeddings: `local`, `local:REPO`, `local:FOLDER`, `openai[:MODEL]`, `voyage[:MODEL]`, `none`, or an object.
        database_url: A PostgreSQL database to use instead of SQLite.
        shared: Other namespaces that this one may `read`, or also `write`.
        reindex: Embed every memory of the store again, as is needed after a change of embedder.
    """

    def __init__(
        self,
        directory: str | PathLike[str] | None = None,
        namespace: str | None = None,
        embeddings: "str | Embeddings | None" = None,
        database_url: str | None = None,
        *,
        shared: Mapping[str, Literal["read", "write"]] | None = None,
        reindex: bool = False,
    ) -> None:
        flags = {"directory": directory, "namespace": namespace, "database_url": database_url, "shared": shared}
        settings = load_settings(flags)
        backend = Backend(settings, load_embedder(settings.embeddings if embeddings is None else embeddings, settings))
        self._store = Store(backend, settings.namespace)
        self._kind: Kind | None = None
        self._is_view = False
        if reindex:
            backend.embeddings.discard_all()
            for store in self._store.every_namespace():
                store.vectors.flush()
        with backend.database.read() as connection:
            backend.embeddings.check(connection)

    @property
    def namespace(self) -> str:
        """The namespace that these calls work in."""
        return self._store.namespace

    @property
    def procedural(self) -> Self:
        """The same calls, for tools and procedures only."""
        return self._view(_kind="procedural")

    @property
    def semantic(self) -> Self:
        """The same calls, for concepts and facts only."""
        return self._view(_kind="semantic")

    @property
    def episodic(self) -> Self:
        """The same calls, for events only."""
        return self._view(_kind="episodic")

    def in_namespace(self, namespace: str) -> Self:
        """Another namespace of the same store, sharing this one's connections and embedder."""
        return self._view(_store=self._store.in_namespace(namespace))

    def remember(
        self,
        text: str,
        kind: Kind | None = None,
        *,
        id: str | None = None,
        title: str | None = None,
        type: str | None = None,
        tags: Sequence[str] | None = None,
        importance: float | None = None,
        layer: Layer | None = None,
        ttl: float | timedelta | None = None,
        actor: str | None = None,
        thread: str | None = None,
        at: datetime | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        details: Mapping[str, Any] | None = None,
        explicit: bool | None = None,
        into: str | None = None,
    ) -> Record:
        """Store a text, replacing the memory with the same `id`. `ttl` is in seconds; `into` is a shared namespace."""
        fields: dict[str, Any] = {"text": text, "kind": kind, "id": id, "title": title, "type": type, "tags": tags}
        fields |= {"importance": importance, "layer": layer, "ttl": ttl, "actor": actor, "thread": thread}
        fields |= {"at": at, "metadata": metadata, "details": details, "explicit": explicit}
        return writing.remember(self._store.writable(into), [self._draft(fields)])[0]

    def remember_many(self, items: Iterable[Mapping[str, Any]]) -> list[Record]:
        """Store many texts, all or none. Each item holds the arguments of `remember`."""
        if not isinstance(items, Iterable):
            raise InputError(f"remember_many takes a list of dicts, not {type(items).__name__}.")
        drafts = []
        for number, item in enumerate(items, 1):
            with naming(f"Item {number}"):
                drafts.append(self._draft(item))
        return writing.remember(self._store, drafts)

    def learn(
        self, messages: Iterable[Any], model: "str | BaseChatModel | None" = None, thread: str | None = None
    ) -> reports.Learned:
        """Store the new turns of a conversation. Given a model, also add, end and forget facts, in one request."""
        from .learning.learn import learn
        from .learning.messages import heard_in

        return learn(self._store, heard_in(messages, thread), self._gateway(model), thread)

    def recall(
        self,
        query: str,
        k: int = 10,
        kind: Kind | Sequence[Kind] | None = None,
        tags: Sequence[str] | None = None,
        *,
        any_tags: Sequence[str] | None = None,
        type: str | None = None,
        layer: Layer | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        as_of: datetime | str | None = None,
        all_words: bool = False,
        min_relevance: float = 0,
    ) -> list[Hit]:
        """The `k` memories that best match any string. `as_of` gives the facts that held at a past time."""
        filters = {"tags": tags, "any_tags": any_tags, "type": type, "layer": layer, "all_words": all_words}
        search = Search.of(
            query,
            k=k,
            kind=kind or self._kind,
            since=since,
            until=until,
            as_of=as_of,
            min_relevance=min_relevance,
            **filters,
        )
        return recall(self._store, search)

    def profile(self) -> str:
        """What holds now about the user, as short text: standing rules, preferences and facts. It asks no model."""
        return as_text(shown_profile(self._store))

    def get(self, id: str) -> Record | None:
        """The memory with this id, or `None` if there is none, or it was forgotten or has expired."""
        self._store.uses.settle()
        record = self._store.get(id)
        is_gone = record is None or record.status == "forgotten" or record.has_expired
        return record if record and not is_gone and self._kind in (None, record.kind) else None

    def update(self, id: str, **fields: Any) -> Record:
        """Change fields of a memory, such as `text`, `tags` or `pinned`. The old values stay in its history."""
        return editing.update(self._store, id, fields)

    def forget(self, id: str, *, purge: bool = False, dry_run: bool = False) -> Forgotten:
        """Take a memory out of recall, with the messages that told it. `purge` erases them and their copies for good.

        Returns all that went, or with `dry_run` all that would go.
        """
        remove = purge_memory if purge else forget_by_id
        return remove(self._store, id, dry_run=dry_run)

    def forget_all(self, *, dry_run: bool = False) -> int:
        """Erase this whole namespace for good. Returns how many memories it held."""
        if self._kind:
            raise InputError("forget_all erases every kind. Call it on the Memory itself.")
        return purge_namespace(self._store, dry_run=dry_run)

    def archive(self, id: str) -> Record:
        """Take a memory out of recall, as cleanup would."""
        return editing.archive(self._store, id)

    def restore(self, id: str) -> Record:
        """Bring back a memory that was archived, forgotten, merged or superseded."""
        return restore.restore(self._store, id)

    def promote(self, id: str) -> Record:
        """Move a memory from working to short-term, or from there to long-term."""
        with self._store.write() as transaction:
            return layers.promote(transaction, transaction.require(id))

    def why(self, id: str) -> reports.Explanation:
        """Where a memory came from, what it is linked to, and every change to it."""
        return reports.explain(self._store, id)

    def stats(self) -> reports.Stats:
        """Counts and health for each kind and layer, and the state of the vector index."""
        return reports.stats(self._store)

    def entity(self, name: str, aliases: Sequence[str] = (), text: str | None = None) -> Record:
        """Add an entity to the concept graph, or give one more aliases or a description."""
        listed = [aliases] if isinstance(aliases, str) else aliases
        return self._store.add([graph.entity(self._store, name, listed, text)])[0]

    def link(self, source: str, target: str, type: str = "related") -> None:
        """Link two memories. Here and below, an entity's name or alias serves as an id."""
        graph.link(self._store, source, target, type)

    def neighbours(self, id: str, limit: int = 50) -> list[graph.Neighbour]:
        """The memories that one is linked to, mentions, or is mentioned by."""
        return graph.neighbours(self._store, graph.resolve(self._store, id), limit)

    def path(self, source: str, target: str) -> list[graph.Neighbour] | None:
        """The fewest steps between two memories, or `None` if more than six would be needed."""
        return graph.path(self._store, graph.resolve(self._store, source), graph.resolve(self._store, target))

    def cleanup(self, *, dry_run: bool = False) -> list[Removal]:
        """Archive what has faded and delete what has long been archived. Returns what went, or would go, and why."""
        return cleanup(self._store, dry_run=dry_run)

    def dedupe(self, *, dry_run: bool = False) -> list[Merge]:
        """Merge true duplicates. `restore` undoes a merge."""
        return dedupe(self._store, dry_run=dry_run)

    def reflect(self, model: "str | BaseChatModel | None" = None) -> Reflection:
        """Store recurring patterns and promote stable memories. A model also extracts, merges and sums up facts."""
        if (gateway := self._gateway(model)) is None:
            return reflect(self._store)
        from .learning.reflecting import reflect_with

        return reflect_with(self._store, gateway)

    def export(self, path: str | PathLike[str], *, procedures_only: bool = False) -> int:
        """Write this namespace as JSON Lines. Returns the number of memories."""
        return exporting.export(self._store, Path(path), procedures_only=procedures_only)

    def import_(
        self,
        path: str | PathLike[str],
        *,
        trust: bool = False,
        model: "str | BaseChatModel | None" = None,
        progress: bool = False,
    ) -> importing.Imported:
        """Add an export, JSON Lines or CSV with a `text` column, or conversations, such as ChatGPT's or Claude's.

        Unless you `trust` it, procedures are drafts. With a `model`, facts are learned from the conversations.
        """
        return importing.import_file(
            self._store, Path(path), trust=trust, gateway=self._gateway(model), progress=progress
        )

    def backup(self, path: str | PathLike[str]) -> None:
        """Copy the whole store to one SQLite file, while others write."""
        self._store.database.backup(Path(path))

    def close(self) -> None:
        """Bring the index up to date and let go of the store. A view of a kind or namespace leaves it open."""
        if not self._is_view:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _view(self, **attributes: object) -> Self:
        view = copy.copy(self)
        vars(view).update(attributes, _is_view=True)
        return view

    def _gateway(self, model: "str | BaseChatModel | None") -> Gateway | None:
        return None if model is None else Gateway.of(self._store, model)

    def _draft(self, arguments: Mapping[str, Any]) -> Record:
        if self._kind and isinstance(arguments, Mapping):
            arguments = {**arguments, "kind": arguments.get("kind") or self._kind}
        return writing.draft(self._store, arguments)
