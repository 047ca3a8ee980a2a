"""What was said and done, as episodic memories, and which of them a model has yet to read."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, func, insert, select, update

from ...formats.text import compact, cut, storable
from ...settings.secrets import redact, redact_all
from ...storage.lists import among
from ...system import clock
from ..records import EMBEDDED_AS, MAX_TEXT_LENGTH, Record, Source
from ..store.store import Store
from ..store.transaction import Prepared, Transaction
from ..tables.records import pending_extractions as pending

CALL, MESSAGE = "tool_call", "message"
_KEPT_CHARS = 4000  # of a result; a run's journal keeps the whole
_EMBEDDED_CHARS = 1000  # of an assistant's reply; keywords cover all of it
_SHORT_CALL_CHARS = 240  # a longer result is found by its keywords alone: one vector would blur it, at a high price
_PUNCTUATION = re.compile(r'[\s_"(){}\[\]:,]+')  # most of JSON's tokens
_NOTHING = ("", "null", "[]", "{}")
_QUESTION_CHARS = 200
_OURS = pending.c.namespace == bindparam("space")
_OWE = insert(pending)
_SETTLE = delete(pending).where(_OURS, among(pending.c.episode, "ids"))
_OF_GROUP = select(pending.c.episode).where(_OURS, pending.c.group == bindparam("group"))


def user_episode(run_id: str, words: str, id: str = "goal", thread: str | None = None, asked: str = "") -> Record:
    """`asked` is the question that these words answer."""
    context = {"context": _clean(asked)[-_QUESTION_CHARS:]} if asked else {}
    return Record(
        id=f"{run_id}-{id}",
        kind="episodic",
        type=MESSAGE,
        origin="agent",
        actor="user",
        thread=thread,
        text=_clean(words),
        importance=0.4,
        sources=[Source(run=run_id)],
        details={"action": "said", "verified": True, **context},
    )


def assistant_episode(run_id: str, words: str, id: str, thread: str | None) -> Record:
    said = user_episode(run_id, words, id, thread)
    gist = {EMBEDDED_AS: _EMBEDDED_CHARS} if len(said.text) > _EMBEDDED_CHARS else {}
    return said.model_copy(update={"actor": "assistant", "importance": 0.2, "details": {"action": "said", **gist}})


def call_episode(
    run_id: str, step: int, tool: str, args: Mapping[str, Any], ok: bool, result: str, context: str
) -> Record:
    args = redact_all(dict(args))
    written = compact(args)
    action, kept = storable(f"{tool}({cut(written, _KEPT_CHARS)})"), _clean(cut(result, _KEPT_CHARS))
    outcome = {"result": kept, "valence": 0.5 if ok else -0.5, "verified": ok}
    is_telling = len(action) + len(kept) <= _SHORT_CALL_CHARS and kept.strip() not in _NOTHING
    outcome[EMBEDDED_AS] = " ".join(_PUNCTUATION.split(f"{action} {kept}")) if is_telling else ""
    return Record(
        id=f"{run_id}-{step}",
        kind="episodic",
        type=CALL,
        origin="agent",
        text=f"{action} {'gave' if ok else 'failed'}: {kept}",
        importance=0.4 if ok else 0.5,
        sources=[Source(run=run_id, step=step, tool=tool)],
        details={"action": action, "context": _clean(context[:2000]), "tool": tool, "args": args, **outcome},
    )


def embedded_as(episode: Record, gist: str | int) -> Record:
    return episode.model_copy(update={"details": episode.details | {EMBEDDED_AS: gist}})


def is_evidence(episode: Record) -> bool:
    """Whether facts may be taken from it: the user's own words, or a real result."""
    if episode.type != CALL:
        return episode.actor == "user" and bool(episode.text.strip())
    has_result = str(episode.details.get("result", "")).strip() not in _NOTHING
    return has_result and bool(episode.details.get("verified"))


def store_episode(transaction: Transaction, episode: Record, group: str | None) -> None:
    """`group` names the extraction that is to read it, which is owed from this commit on."""
    transaction.put([Prepared(episode, None)])
    if group:
        owe(transaction, [episode], group)


def owe(transaction: Transaction, episodes: Sequence[Record], group: str) -> None:
    """Put episodes into a group that is pending, and out of any other."""
    settle(transaction, episodes)
    owed = {"namespace": transaction.namespace, "group": group}
    rows = [owed | {"episode": episode.id, "at": episode.at} for episode in episodes if is_evidence(episode)]
    if rows:
        transaction.connection.execute(_OWE, rows)


def settle(transaction: Transaction, episodes: Sequence[Record]) -> None:
    transaction.take_turn()
    transaction.connection.execute(_SETTLE, {"space": transaction.namespace, "ids": [each.id for each in episodes]})


def pending_episodes(store: Store, group: str) -> list[Record]:
    with store.database.read() as connection:
        ids = [row.episode for row in connection.execute(_OF_GROUP, {"space": store.namespace, "group": group})]
    return list(store.get_many(ids).values())


def pending_groups(store: Store, limit: int | None = None) -> list[str]:
    """Oldest first."""
    query = select(pending.c.group).where(pending.c.namespace == store.namespace).group_by(pending.c.group)
    with store.database.read() as connection:
        return list(connection.scalars(query.order_by(func.min(pending.c.at)).limit(limit)))


def postpone(store: Store, group: str) -> None:
    """Send a group to the back, so that one that always fails does not hold up the others."""
    ours = (pending.c.namespace == store.namespace, pending.c.group == group)
    with store.database.write() as connection:
        connection.execute(update(pending).where(*ours).values(at=clock.now()))


def _clean(text: str) -> str:
    return storable(redact(text[:MAX_TEXT_LENGTH]))[:MAX_TEXT_LENGTH]
