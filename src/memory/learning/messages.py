"""Messages of a conversation as episodes. Those that were given before are recognised, and not stored again."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from json import JSONDecodeError
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.messages.tool import ToolCall
from pydantic import BaseModel
from sqlalchemy import select, update

from ...errors import InputError, naming
from ...formats.dates import Time
from ...formats.text import digest, storable
from ...settings.secrets import redact
from ...settings.validation import validated
from ...storage.lists import among
from ..records import Label, Record, new_id
from ..store.store import Store
from ..store.transaction import Prepared, Transaction
from ..tables.records import seen_messages as seen
from .episodes import assistant_episode, call_episode, owe, user_episode

_MEMORY_TOOLS = ("remember", "recall")
_LOOKED_BACK = 2000  # messages of a thread


class _Place(BaseModel):
    thread: Label | None = None
    at: Time | None = None


@dataclass(frozen=True)
class Heard:
    episode: Record
    mark: str
    """The same whenever this message is given."""
    is_unique: bool
    """It has an id or a time, so the same mark is the same message and not a repetition."""


def heard_in(
    messages: Any, thread: str | None, is_evidence: Callable[[str], bool] = lambda tool: tool not in _MEMORY_TOOLS
) -> list[Heard]:
    """System messages are left out, and so is what the memory's own tools gave, which is no new evidence."""
    name = storable(thread) if isinstance(thread, str) else thread
    thread = validated(_Place, {"thread": name}, "A conversation").thread
    calls: dict[str | None, ToolCall] = {}
    heard, turn, goal, asked, steps = [], f"turn-{new_id()}", "", "", 0
    for place, (message, at) in enumerate(_read(messages)):
        text, episode = message.text.strip(), None
        identity = digest(thread, message.type, message.id, at, text) if message.id or at else None
        # A summary that LangChain put in the user's place also holds what tools and the assistant said.
        if isinstance(message, HumanMessage) and text and "lc_source" not in message.additional_kwargs:
            turn, goal, steps = f"turn-{identity or new_id()}", text, 0
            episode, asked = user_episode(turn, text, thread=thread, asked=asked), ""
        elif isinstance(message, AIMessage):
            calls |= {call["id"]: call for call in message.tool_calls}
            episode = assistant_episode(turn, text, f"assistant-{identity or place}", thread) if text else None
            asked = text if any(mark in text[-200:] for mark in "?？") else ""
        elif (
            isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id)) and is_evidence(call["name"])
        ):
            steps += 1
            episode = call_episode(turn, steps, call["name"], call["args"], message.status != "error", text, goal)
        if episode:
            episode.at = at or episode.at
            heard.append(Heard(episode, identity or digest(thread, message.type, episode.text), bool(identity)))
    return heard


def store_heard(store: Store, heard: Sequence[Heard], thread: str | None, group: str | None) -> list[Record]:
    """Returns the new episodes. With a `group`, all that no model was given before become pending in it."""
    with store.write() as transaction:
        earlier = _earlier(transaction, heard, thread or "")
        new = {item.episode.id: item for place, item in enumerate(heard) if place not in earlier}
        for id in transaction.get_many(new):
            del new[id]
        stored = transaction.put([Prepared(item.episode, None) for item in new.values()])
        common = {"namespace": store.namespace, "thread": storable(thread or ""), "is_read": group is not None}
        if rows := [common | {"mark": item.mark, "episode": id} for id, item in new.items()]:
            transaction.connection.execute(seen.insert(), rows)
        if group:
            unread = {row.key: row.episode for row in earlier.values() if not row.is_read}
            transaction.connection.execute(
                update(seen).where(among(seen.c.key, "keys")).values(is_read=True), {"keys": list(unread)}
            )
            owe(transaction, [*transaction.get_many(unread.values()).values(), *stored], group)
    return stored


def _earlier(transaction: Transaction, heard: Sequence[Heard], thread: str) -> dict[int, Any]:
    """The rows of the messages that were given before, by their places in `heard`."""
    transaction.take_turn()
    ours, marks = select(seen).where(seen.c.namespace == transaction.namespace), [item.mark for item in heard]
    marked = ours.where(among(seen.c.mark, "marks"))
    known = {row.mark: row for row in transaction.connection.execute(marked, {"marks": marks})}
    found = {place: known[item.mark] for place, item in enumerate(heard) if item.is_unique and item.mark in known}
    if marks and marks[0] in known and not all(item.is_unique for item in heard):
        latest = ours.where(seen.c.thread == storable(thread)).order_by(seen.c.key.desc())
        rows = transaction.connection.execute(latest.limit(_LOOKED_BACK + len(marks))).all()[::-1]
        start, length = _overlap([row.mark for row in rows], marks)
        found |= dict(enumerate(rows[start : start + length]))
    return found


def _overlap(stored: Sequence[str], given: Sequence[str]) -> tuple[int, int]:
    """Where `given` begins by repeating stored messages, and how many.

    A caller may send a growing conversation, its last few messages, or only the new ones. A person may also say again
    what they said long ago, so a repeat counts only if it reaches the end, or is an exchange that then goes on.
    """
    best = 0, 0
    for start in (place for place, mark in enumerate(stored) if mark == given[0]):
        most = min(len(stored) - start, len(given))
        length = next((n for n in range(most) if stored[start + n] != given[n]), most)
        if length >= best[1] and (start + length == len(stored) or 2 <= length < len(given) or length > 2):
            best = start, length
    return best


def _read(messages: Any) -> Iterator[tuple[BaseMessage, datetime | None]]:
    is_one = isinstance(messages, str | Mapping | BaseMessage)
    if not is_one and (isinstance(messages, bytes) or not isinstance(messages, Iterable)):
        raise InputError(f"The messages must be a list, not {type(messages).__name__}.")
    for number, given in enumerate([messages] if is_one else messages, 1):
        yield read_message(given, f"Message {number}")


def read_message(given: Any, place: str) -> tuple[BaseMessage, datetime | None]:
    """The message, and its time if it has an `at`."""
    if hasattr(given, "model_dump") and not isinstance(given, BaseMessage):
        given = given.model_dump(exclude_none=True)  # as OpenAI's client returns it
    if isinstance(given, dict) and "tool_calls" in given:
        given = {"content": ""} | given
    try:
        [message] = convert_to_messages([given])
    except JSONDecodeError:  # models do write broken arguments, and such a call never ran
        return read_message(given | {"tool_calls": []}, place)
    except (ValueError, TypeError, KeyError, AttributeError, NotImplementedError):
        raise InputError(
            f"{place}: a message needs a role (user, assistant, tool or system) and a content, "
            f"and a tool's also a tool_call_id. This is {redact(reprlib.repr(given))}."
        ) from None
    if isinstance(message, ChatMessage) and message.role == "user":
        message = HumanMessage(message.content, id=message.id)
    with naming(place):
        return message, validated(_Place, {"at": message.additional_kwargs.get("at")}, "A message").at
