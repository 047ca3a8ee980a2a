"""Remembering: from a caller's arguments to stored records, set against the facts and beliefs that stand."""

import json
import re
from collections.abc import Mapping, Sequence, Sized
from datetime import timedelta
from typing import Any

from ..errors import InputError
from ..settings.secrets import redact_all
from ..settings.validation import MAX_DEPTH, is_too_deep
from ..system import clock
from .beliefs import Beliefs
from .facts import reconcile
from .profile import is_from_tools
from .provenance import outdate
from .records import MAX_TEXT_LENGTH, Record, make_record
from .store.namespaced import Namespaced
from .store.rows import gist
from .store.store import Store
from .store.transaction import Prepared, Transaction
from .tables.records import records
from .upkeep.dedupe import same_words
from .upkeep.layers import make_room

_MOST_SOURCES = 20
_MOST_TAGS = 1000
_LONGEST = dict.fromkeys(("text", "tags", "metadata", "details"), MAX_TEXT_LENGTH) | {"title": 10_000}
_ASKS_TO_REMEMBER = re.compile(r"\b(remember (this|that)|(don['’]t|do not|never) forget)\b", re.I)


def draft(store: Namespaced, arguments: Mapping[str, Any]) -> Record:
    """A record from the arguments of `remember`."""
    if not isinstance(arguments, Mapping):
        raise InputError(f"A memory is given as a dict with a text, not as {type(arguments).__name__}.")
    fields = {name: value for name, value in arguments.items() if value is not None}
    ttl = fields.pop("ttl", None)
    if ttl is None and fields.get("layer") == "working":
        ttl = store.settings.layers.working_minutes * 60
    if ttl is not None:
        fields["expires_at"] = _expiry(ttl)
    record = make_record(cleaned(fields))
    if not record.text.strip():
        raise InputError("There is nothing to remember: the text is empty.")
    record.explicit |= record.origin == "user" and bool(_ASKS_TO_REMEMBER.search(record.text))
    return record


def cleaned(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A caller's fields, within the limits and without keys and passwords."""
    free = {name: value for name, value in fields.items() if name in _LONGEST}
    for name, value in free.items():
        _check_size(name, value)
    labels = {name: value for name, value in fields.items() if name in ("type", "actor", "thread")}
    return {**fields, **redact_all(free | labels)}


def _check_size(name: str, value: Any) -> None:
    """Here and not in `Record`, which must load whatever an earlier release stored."""
    if name == "tags" and isinstance(value, Sized) and not isinstance(value, str) and len(value) > _MOST_TAGS:
        raise InputError(f"Bad tags: there are {len(value):,}, and the limit is {_MOST_TAGS:,}.")
    if is_too_deep(value):
        raise InputError(f"Bad {name}: it is nested more than {MAX_DEPTH} deep.")
    try:
        length = len(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))
    except (TypeError, ValueError) as error:
        raise InputError(f"Bad {name}: it cannot be stored as JSON ({error}).") from None
    if length > _LONGEST[name]:
        raise InputError(f"Bad {name}: it has {length:,} characters, and the limit is {_LONGEST[name]:,}.")


def remember(store: Store, drafts: Sequence[Record]) -> list[Record]:
    """A lone text is embedded behind its commit, unless the embedder is one whose failure the caller should see."""
    is_embedded_later = len(drafts) == 1 and store.embeddings.is_at_hand
    prepared = [Prepared(drafts[0], None)] if is_embedded_later else store.prepare(drafts)
    named = {draft.id: draft for draft in drafts if "id" in draft.model_fields_set}
    with store.write() as transaction:
        if is_embedded_later:  # otherwise storing the vectors checks this
            store.embeddings.check(transaction.connection)
        for old in transaction.get_many(named).values():
            if old.kind == "semantic" and old.text != named[old.id].text:
                outdate(transaction, old, named[old.id])
        stored = integrate(transaction, prepared)
    if is_embedded_later:
        store.vectors.background.start()
    return stored


def integrate(transaction: Transaction, prepared: Sequence[Prepared]) -> list[Record]:
    transaction.take_turn()
    beliefs = Beliefs(transaction)
    if beliefs.all(transaction.connection):
        for item in prepared:
            item.record.resonance = beliefs.weigh(transaction.connection, item.record)
    stored = [reconcile(transaction, record) for record in transaction.put(prepared)]
    if any(record.layer == "working" for record in stored):
        make_room(transaction)
    return stored


def integrate_once(transaction: Transaction, item: Prepared) -> Record:
    """For what an agent writes: a fact that is known already gains a source, and is not stored twice."""
    new = item.record
    alike = transaction.find(records.c.gist == gist(transaction.namespace, new.text), limit=20)
    same = (r for r in alike if same_words(r.text) == same_words(new.text) and not r.details.get("valid_until"))
    known = min((r for r in same if r.origin != "caller"), key=lambda r: r.status != "active", default=None)
    if known is None:
        return integrate(transaction, [item])[0]
    if is_from_tools(new) and not is_from_tools(known):
        return known  # a tool neither backs nor revives what the user said
    sources = list(dict.fromkeys([*known.sources, *new.sources]))[:_MOST_SOURCES]
    status = "active" if known.status == "archived" else known.status  # what was forgotten stays so
    details = known.details | {"last_validated": str(clock.now())}
    reason = "seen again" if sources != known.sources or status != known.status else None
    return transaction.change(known.id, reason, sources=sources, details=details, status=status)


def _expiry(ttl: Any) -> Any:
    try:
        span = ttl if isinstance(ttl, timedelta) else timedelta(seconds=ttl)
        if span > timedelta(0):
            return clock.now() + span
    except (TypeError, ValueError, OverflowError):
        pass  # reported below
    raise InputError(f"Bad ttl ({ttl!r:.60}): it must be a positive number of seconds.")
