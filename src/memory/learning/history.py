"""Importing past conversations. Each is committed alone, so an import that is run again goes on where it ended."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tqdm import tqdm

from ...errors import InputError, naming
from ...formats.tables import FileRow
from ...formats.text import digest
from ...models.gateway import Gateway
from ..store.store import Store
from .chat_exports import Conversation
from .episodes import pending_groups
from .messages import Heard, heard_in, read_message, store_heard
from .reflecting import extract_pending

logger = logging.getLogger(__name__)

_TIMES = ("at", "timestamp", "created_at", "create_time", "time", "date")
_THREADS = ("thread", "thread_id", "conversation_id", "session_id")


def listed_conversations(rows: Sequence[FileRow]) -> list[Conversation]:
    """Each row is one message, or has a conversation's `messages`. All are checked before any is stored."""
    threads: dict[Any, list[FileRow]] = defaultdict(list)
    for number, row in enumerate(rows):
        fields = {name.strip().casefold(): value for name, value in row.fields.items()}
        name = str(_first(fields, _THREADS) or "")
        if isinstance(messages := fields.get("messages"), list):
            if not all(isinstance(message, dict) for message in messages):
                raise InputError(f"{row.place}: each message must be an object with a role and a content.")
            threads[name, number] = [FileRow(row.place, {"date": _first(fields, _TIMES)} | each) for each in messages]
        else:
            threads[name, None].append(FileRow(row.place, fields))
    return [_conversation(name, part) for (name, _), part in threads.items() if part]


def import_conversations(
    store: Store, conversations: Iterable[Conversation], gateway: Gateway | None, *, progress: bool
) -> tuple[int, int]:
    """Returns how many messages were added, and how many were here already."""
    added = given = 0
    for conversation in tqdm(conversations, "Storing", unit=" conversations", mininterval=1, disable=not progress):
        heard = _heard(conversation)
        added += len(store_heard(store, heard, conversation.thread, conversation.thread if gateway else None))
        given += len(heard)
    store.vectors.flush()
    if gateway:
        with tqdm(desc="Learning", total=len(pending_groups(store)), unit=" requests", disable=not progress) as bar:
            for _ in extract_pending(store, gateway):
                bar.update()
        if left := pending_groups(store):
            logger.warning("The facts of %d conversations are pending. Import again to go on.", len(left))
    return added, given - added


def _heard(conversation: Conversation) -> list[Heard]:
    with naming(conversation.place):
        return heard_in(conversation.messages, conversation.thread)


def _conversation(name: str, rows: Sequence[FileRow]) -> Conversation:
    messages = list(_messages(rows))
    return Conversation(rows[0].place, name or f"chat-{digest(*(message['id'] for message in messages[:2]))}", messages)


def _messages(rows: Sequence[FileRow]) -> Iterator[Mapping[str, Any]]:
    """A message's id comes from all that was said up to it, so it is the same in a longer copy of the file."""
    id = ""
    for row in rows:
        role, content = str(row.fields.get("role", "")).strip().casefold(), row.fields.get("content")
        content = content if isinstance(content, list) else "" if content is None else str(content)
        id = digest(id, role, content)
        calls = {name: row.fields[name] for name in ("tool_calls", "tool_call_id") if row.fields.get(name)}
        if role not in ("tool", "function") or "tool_call_id" in calls:
            message = {"role": role, "content": content, "id": id, "at": _first(row.fields, _TIMES), **calls}
            read_message(message, row.place)
            yield message


def _first(fields: Mapping[str, Any], names: Sequence[str]) -> Any:
    return next((fields[name] for name in names if fields.get(name)), None)
