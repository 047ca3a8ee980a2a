"""Forgetting a fact, with the messages that would bring it back."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from difflib import SequenceMatcher

from sqlalchemy import Column, and_, select

from ..language.words import STOP_WORDS
from ..profile import is_from_tools
from ..provenance import told_in, withdraw_derived
from ..records import ENTITY, PRECEDENT, SUMMARY, Record
from ..store.store import Store
from ..store.transaction import Transaction
from ..tables.records import IS_FORGOTTEN, links, records

_ALONG = "forgotten with"
_WORD = re.compile(r"\w+(?:[-.,@/]\w+)*")
_DATE = re.compile(r"(?:19|20)\d\d(?:-\d\d)*")
_READ = 2000  # characters
_SHORTEST = 4
_MOST_FORGOTTEN = 200
OWN_WORDS = 20  # characters; a shorter message, such as a name, also stands in memories that must stay
# What the agent keeps of conversations, or makes of them and of other memories. A taught procedure is explicit.
_SECOND_HAND = (records.c.origin == "agent") & (
    records.c.kind.in_(("episodic", "strategic"))
    | records.c.type.in_((PRECEDENT, SUMMARY, ENTITY))
    | ((records.c.type == "procedure") & ~records.c.explicit)
)


def forget(transaction: Transaction, record: Record, asked_in: Record | None = None) -> Record:
    """`asked_in` is the message that asked for it, which may well repeat it."""
    told = told_in(transaction, record)
    goals = [episode.text for episode in (record, *told) if episode.actor == "user"]
    repeating = [
        *(echo for echo in echoes(transaction, telling_words(transaction, record, told)) if echo.type != SUMMARY),
        *transaction.find(records.c.kind == "procedural", records.c.type == PRECEDENT, records.c.text.in_(goals)),
    ]
    along = {other.id: other for other in (*told, *repeating, *filter(None, [asked_in]))}
    along.pop(record.id, None)
    for other in along.values():
        if other.status == "active" or _taken_along(transaction, links.c.source, links.c.target, other.id):
            transaction.change(other.id, f"forgotten with {record.id}", status="forgotten")
            transaction.link(other.id, record.id, _ALONG)
    for each in (record, *along.values()):
        withdraw_derived(transaction, each)
    return transaction.change(record.id, "forgotten", status="forgotten")


def bring_back(transaction: Transaction, record: Record) -> None:
    """Restore what was forgotten with a memory, unless it went with another one too."""
    along = _taken_along(transaction, links.c.target, links.c.source, record.id)
    transaction.unlink(record.id, _ALONG)
    for id in along:
        if not _taken_along(transaction, links.c.source, links.c.target, id):
            transaction.change(id, f"restored with {record.id}", status="active")


def forgotten_since(store: Store, moment: datetime) -> list[tuple[datetime, list[str]]]:
    """When each memory was forgotten, and the texts that would give it away."""
    if not (found := store.find(and_(IS_FORGOTTEN, records.c.updated_at >= moment), limit=_MOST_FORGOTTEN)):
        return []
    with store.write() as transaction:
        facts = (record for record in found if not _taken_along(transaction, links.c.source, links.c.target, record.id))
        words = {fact.id: telling_words(transaction, fact, told_in(transaction, fact)) for fact in facts}
    own = (record for record in found if record.id in words or len(record.text) >= OWN_WORDS)
    return [(record.updated_at, [record.text, *words.get(record.id, ())]) for record in own]


def echoes(transaction: Transaction, words: Sequence[str]) -> Iterator[Record]:
    """The second-hand memories that hold any of `words`."""
    for word in words:
        holders = transaction.find(_SECOND_HAND, records.c.text.icontains(word, autoescape=True))
        whole = re.compile(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", re.I)
        yield from (other for other in holders if whole.search(other.text))


def telling_words(transaction: Transaction, record: Record, told: Sequence[Record]) -> list[str]:
    """The words that give a memory away in other sentences. Those that another memory needs are left out."""
    if record.kind not in ("semantic", "episodic") or record.origin == "caller" or is_from_tools(record):
        return []
    messages = " ".join(episode.text[:_READ] for episode in told if episode.actor == "user")
    value = str(record.details.get("object") or "")
    candidates = {value, *_codes(value)} if value else _distinctive(record.text[:_READ], messages)
    others = select(records.c.key).where(
        records.c.namespace == transaction.namespace,
        records.c.id != record.id,
        records.c.status != "forgotten",
        records.c.origin != "caller",
        _SECOND_HAND.is_not(True),
    )
    return [
        word
        for word in sorted(candidates)
        if len(word.encode()) >= _SHORTEST
        and not _DATE.fullmatch(word)
        and not transaction.connection.scalar(others.where(records.c.text.icontains(word, autoescape=True)).limit(1))
    ]


def _distinctive(text: str, messages: str) -> set[str]:
    """Its codes; or else the names, or the longest words, that it shares with the user's messages."""
    said = set(_WORD.findall(messages))
    shared = [word for word in _WORD.findall(text) if word in said and word.lower() not in STOP_WORDS]
    names = {word for word in shared if word[0].isupper() and not text.startswith(word)}
    if marked := _codes(text) or names:
        return marked
    if shared:
        return set(sorted((word for word in shared if len(word) > _SHORTEST), key=len)[-2:])
    match = SequenceMatcher(None, text, messages[:_READ], autojunk=False).find_longest_match()
    common = text[match.a : match.a + match.size]
    return set() if " " in text else {common}  # a script that is written without spaces


def _codes(text: str) -> set[str]:
    """A short number tells only with the word after it, or else the one before."""
    words = _WORD.findall(text)
    return {
        word if len(word) >= _SHORTEST else " ".join(words[place : place + 2] if place < len(words) - 1 else words[-2:])
        for place, word in enumerate(words)
        if re.search(r"[\d@]", word) and not _DATE.fullmatch(word)
    }


def _taken_along(transaction: Transaction, here: Column[str], there: Column[str], id: str) -> Sequence[str]:
    query = select(there).where(links.c.namespace == transaction.namespace, here == id, links.c.type == _ALONG)
    return transaction.connection.scalars(query).all()
