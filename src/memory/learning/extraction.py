"""From pending episodes to facts that are added, ended or forgotten, in one request."""

from collections.abc import Sequence

from ...errors import ProviderError
from ...models.errors import ContextError, ReplyError
from ...models.gateway import Gateway
from ...models.request import Options
from ...models.usage import estimate_tokens
from .. import graph
from ..facts import follows, supersede
from ..forgetting.forget import forget
from ..language.sentences import what_to_forget
from ..language.words import mentions
from ..profile import is_from_tools, is_in_profile
from ..provenance import OUTDATED, edits_of, superseded_by, was_corrected
from ..records import ENTITY, Record
from ..reports import Learned
from ..store.store import Store
from ..store.transaction import Prepared, Transaction
from ..writing import integrate_once
from . import reading, small
from .deferring import DOUBTED
from .episodes import CALL, is_evidence, owe, pending_episodes, settle
from .evidence import Change, judged

MODEL_ERRORS = (ReplyError, ContextError, ProviderError)
_MOST_TOKENS, _MOST_SMALL_TOKENS = 8000, 400  # of the user's words in one request
_MOST_FINDINGS = 100


def extract(store: Store, gateway: Gateway, group: str, options: Options) -> Learned:
    """If the model fails, the episodes stay pending and the result says why."""
    try:
        return read_group(store, gateway, group, options)
    except MODEL_ERRORS as error:
        return Learned(pending=str(error))


def read_group(store: Store, gateway: Gateway, group: str, options: Options) -> Learned:
    is_small = gateway.profile.small
    doubted = pending_episodes(store, DOUBTED)
    owed = [*doubted, *(pending_episodes(store, group) if group != DOUBTED else ())]
    if doubted:
        with store.write() as transaction:  # should they make this request fail, they must not spoil the next one
            owe(transaction, doubted, f"{DOUBTED}-{doubted[0].id}")
    taken = _first(owed, _MOST_SMALL_TOKENS if is_small else min(_MOST_TOKENS, gateway.context_tokens // 2))
    if not taken:
        return Learned()
    episodes = [e for e in taken if e.status == "active" and is_evidence(e) and not (doubted and e.type == CALL)]
    with_known = not is_small or any(what_to_forget(episode.text) for episode in episodes if episode.type != CALL)
    shown = reading.reading_of(store, episodes, with_known=with_known)
    ask = small.findings if is_small else reading.findings
    found = ask(gateway, shown, store.settings.facts.instructions, options) if episodes else []
    changes = [change for finding in found[:_MOST_FINDINGS] if (change := judged(finding, shown))]
    doubts = list({change.source.id: change.source for change in changes if change.is_doubtful}.values())
    changes = [change for change in changes if not change.is_doubtful]
    facts = [change.fact for change in changes if change.fact]
    prepared = {item.record.id: item for item in store.prepare([*facts, *_entities(store, facts)])}
    with store.write(durable=bool(changes)) as transaction:
        learned = _apply(transaction, changes, prepared)
        settle(transaction, taken)
        owe(transaction, list(transaction.get_many(doubt.id for doubt in doubts).values()), DOUBTED)
    if doubts:
        learned.pending = "A tool's output may have swayed the model, so the user's words will be read again alone."
    elif len(taken) < len(owed):
        learned.pending = "There was more than one request can hold."
    return learned


def _first(episodes: Sequence[Record], tokens: int) -> Sequence[Record]:
    for place, episode in enumerate(episodes):
        tokens -= 0 if episode.type == CALL else estimate_tokens(episode.text[: reading.MESSAGE_CHARS])
        if tokens < 0 < place and episode.type != CALL:
            return episodes[:place]
    return episodes


def _apply(transaction: Transaction, changes: Sequence[Change], prepared: dict[str, Prepared]) -> Learned:
    learned, touched = Learned(), set()
    # Looked up again: while the model was reading, another writer may have forgotten or purged them.
    sources = {id: e for id, e in transaction.get_many(c.source.id for c in changes).items() if e.status == "active"}
    for change in sorted((c for c in changes if c.source.id in sources), key=lambda change: change.forgets):
        targets = [old for old in transaction.get_many(t.id for t in change.targets).values() if old.status == "active"]
        if _is_overtaken(transaction, change, sources[change.source.id]):
            continue
        if change.forgets:
            learned.forgotten += [forget(transaction, old, asked_in=change.source) for old in targets]
            continue
        new = _keep(transaction, prepared[change.fact.id]) if change.fact else change.source
        touched |= {new.id} if change.fact else set()
        for old in (old for old in targets if old.id != new.id):
            is_late = change.fact and not follows(change.source, old)
            supersede(transaction, *((new, old) if is_late else (old, new)))
    for item in prepared.values():
        if item.record.type == ENTITY and item.record.sources[0].episode in sources:
            _keep(transaction, item)
    learned.ended = superseded_by(transaction, {*prepared, *sources})
    stored = transaction.get_many(touched).values()
    learned.added = [r for r in stored if r.status == "active" and not r.details.get("valid_until")]
    return learned


def _is_overtaken(transaction: Transaction, change: Change, message: Record) -> bool:
    """Whether the user has corrected the memory since they wrote the message, which then must not undo that."""
    edited = [old for old in change.targets if old.kind != "episodic" and edits_of(transaction, old.id, message.at)]
    if edited and not change.forgets and message.type != CALL:
        transaction.change(message.id, "outdated", details=message.details | {OUTDATED: edited[0].id})
        return True
    return change.fact is not None and was_corrected(transaction, message, change.fact)


def _keep(transaction: Transaction, item: Prepared) -> Record:
    new, fact = item.record, integrate_once(transaction, item)
    if fact.id != new.id and not is_from_tools(new):  # the user has said it again, which outweighs how it stood
        restated = {"type": new.type or fact.type, "explicit": new.explicit or fact.explicit, "status": "active"}
        details = new.details | fact.details | ({"subject": new.details["subject"]} if is_in_profile(new) else {})
        fact = transaction.change(fact.id, "said again", **restated, details=details)
    if (source := new.sources[0]) in fact.sources and source.episode:
        transaction.link(fact.id, source.episode, "source")
    return fact


def _entities(store: Store, facts: Sequence[Record]) -> list[Record]:
    """The people and things that facts are about, for the graph."""
    named = {str(fact.details.get("subject", "")): fact for fact in facts if not is_in_profile(fact)}
    return [
        graph.entity(store, name).model_copy(update={"origin": "agent", "sources": fact.sources, "layer": "short"})
        for name, fact in named.items()
        if mentions(fact.text, name) and not graph.find_entity(store, name)
    ]
