"""Which memories go with one that is purged, and what of them may have been copied."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from sqlalchemy import select

from ..erasure import Traces
from ..profile import is_from_tools, is_in_profile
from ..provenance import edits_of, replies_to, told_in
from ..records import ENTITY, Record
from ..store.transaction import Transaction
from ..tables.records import links
from .forget import forgotten_with
from .giveaways import LONG_TEXT, giveaways, is_identifier


def lineage(transaction: Transaction, record: Record) -> tuple[list[Record], Traces]:
    """The memory, what it alone gave rise to, and the messages that told it. The other facts of those stay."""
    offspring = _with_offspring(transaction, record)
    told = {episode.id: episode for episode in (*told_in(transaction, record), *replies_to(transaction, record))}
    made_of_told = _linked_to(transaction, told, "evidence").values()
    doomed = offspring | told | {other.id: other for other in made_of_told if other.origin == "agent"}
    hidden = forgotten_with(transaction, record.id)
    return list(doomed.values()), _traces(transaction, list(offspring.values()), list(told.values()), hidden)


def _with_offspring(transaction: Transaction, record: Record) -> dict[str, Record]:
    doomed, waiting = {record.id: record}, [record.id]
    for gone in waiting:  # grows as it is walked
        merged = (links.c.namespace == transaction.namespace, links.c.source == gone, links.c.type == "merged")
        copies = transaction.get_many(transaction.connection.scalars(select(links.c.target).where(*merged)).all())
        for other in (copies | _linked_to(transaction, [gone], "source", "evidence")).values():
            if other.id in doomed:
                continue
            sources = [source for source in other.sources if source.episode not in doomed]
            if sources and other.id not in copies:
                transaction.change(other.id, "a source was erased", sources=sources)
            else:
                doomed[other.id] = other
                waiting.append(other.id)
    return doomed


def _linked_to(transaction: Transaction, ids: Iterable[str], *types: str) -> dict[str, Record]:
    where = (links.c.namespace == transaction.namespace, links.c.target.in_(list(ids)), links.c.type.in_(types))
    return transaction.get_many(transaction.connection.scalars(select(links.c.source).where(*where)).all())


def _traces(
    transaction: Transaction, offspring: Sequence[Record], told: Sequence[Record], hidden: Sequence[Record]
) -> Traces:
    """Only what a person stated is followed beyond its own runs: a tool or the assistant may say it again by itself."""
    words: set[str] = set()
    identifiers: set[str] = set()
    quotes: set[str] = set()
    for record in (record for record in offspring if record.type != ENTITY or record is offspring[0]):
        for version in _versions(transaction, record):
            found = giveaways(version, [*told, *(other for other in offspring if other is not record)])
            words |= {version.text, *found}
            if _is_stated(record):
                identifiers |= set(filter(is_identifier, found))
                quotes |= {version.text} if len(version.text) >= LONG_TEXT else set()
    everything = [*offspring, *told]
    words |= {str(episode.details.get("result") or episode.text) for episode in everything if _is_long(episode)}
    words |= {episode.text for episode in told if episode.actor == "user"}
    told_in = _runs(record for record in (*everything, *hidden) if record.actor == "user")
    return Traces(
        frozenset(identifiers),
        frozenset(quotes),
        frozenset(word for word in words if len(word.strip()) > 1),
        told_in=told_in,
        read_in=_runs(everything) - told_in,
        in_profile_since=min((_known_since(record) for record in offspring if is_in_profile(record)), default=None),
        used_since=min((record.created_at for record in offspring if record.last_used_at), default=None),
    )


def _versions(transaction: Transaction, record: Record) -> Iterator[Record]:
    """As it is, and as it was before each edit of its text."""
    yield record
    for before, _ in edits_of(transaction, record.id):
        yield record.model_copy(update={"text": before, "details": {}})


def _known_since(record: Record) -> datetime:
    """A fact is dated by its message, and may have been drawn from it much later."""
    return min(record.at, record.created_at)


def _is_stated(record: Record) -> bool:
    return record.kind in ("semantic", "episodic") and record.actor != "assistant" and not is_from_tools(record)


def _is_long(episode: Record) -> bool:
    return episode.kind == "episodic" and len(str(episode.details.get("result") or episode.text)) >= LONG_TEXT


def _runs(found: Iterable[Record]) -> frozenset[str]:
    return frozenset(source.run for record in found for source in record.sources if source.run)
