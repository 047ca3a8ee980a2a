"""The data exports of ChatGPT and Claude, read one conversation at a time. Neither format has a specification."""

import codecs
import json
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, is_zipfile
from zlib import error as DeflateError  # noqa: N812

import ijson

from ...errors import InputError

logger = logging.getLogger(__name__)

_PART = re.compile(r"(?:^|/)conversations(?:-\d+)?\.json$")  # a large export comes in numbered parts
_ARCHIVE = re.compile(r"conversations(?:-\d+)?\.zip\b")  # what Claude's manifest links to
_MARKUP = re.compile(
    " ?\ue200(?!entity)[^\ue200\ue201]*\ue201|\ue200entity\ue202([^\ue200\ue201]*)\ue201|[\ue200-\ue206]"
)
_HEAD = 200_000  # bytes
_SIGNS = re.compile(
    r'"mapping"\s*:\s*\{\s*"[^"]*"\s*:\s*\{\s*"(?:id|message|parent|children)"|"chat_messages"\s*:\s*\['
)
_ROLES = {"user": "user", "human": "user", "assistant": "assistant"}


@dataclass(frozen=True)
class Conversation:
    place: str
    """Where it stands, for messages."""
    thread: str
    messages: list[Any]


def is_chat_export(path: Path) -> bool:
    if path.is_dir():
        return bool(_parts_in(path)) or any(map(_is_manifest, path.glob("manifest*.json")))
    if not path.is_file():
        return False
    if is_zipfile(path):
        with ZipFile(path) as archive:
            return "[Content_Types].xml" not in archive.namelist()  # a workbook is a zip file too
    text = _head(path)
    is_cut_off = text.startswith("PK\x03\x04") and path.suffix.lower() == ".zip"
    has_signs = text.startswith(("[", "{")) and '"pengenuity"' not in text[:20] and bool(_SIGNS.search(text))
    return is_cut_off or has_signs or _is_manifest(path)


def exported_conversations(path: Path) -> Iterator[Conversation]:
    """Of each, the branch that was last in view, with only what the user and the assistant said."""
    if not _parts_in(path) if path.is_dir() else _is_manifest(path):
        raise InputError(
            f"{path} has only the links to Claude's export. Download each conversations-NNN.zip that the manifest "
            "links to into one folder, and import that folder."
        )
    name = None
    try:
        for name, file in _files(path):
            for number, given in enumerate(_items(file), 1):
                place = f"{name}, conversation {number}"
                try:
                    yield _chatgpt(place, given) if "mapping" in given else _claude(place, given)
                except (KeyError, TypeError, AttributeError) as error:
                    logger.warning("%s is left out, since it is not in the usual form: %r", place, error)
    except (ijson.JSONError, UnicodeError, BadZipFile, DeflateError, EOFError, RuntimeError) as error:
        raise InputError(
            f"{name or path} is damaged or incomplete ({str(error).splitlines()[0]}). What came before that place is "
            "stored. Download it again, and importing goes on from there."
        ) from error
    if name is None:
        raise InputError(f"{path} holds no conversations.json, as the exports of ChatGPT and Claude do.")


def _head(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(_HEAD)
    return head.decode(json.detect_encoding(head), "ignore").lstrip()


def _is_manifest(path: Path) -> bool:
    text = _head(path) if path.suffix.lower() == ".json" else ""
    has_links = "https:" in text and bool(path.name.lower().startswith("manifest") or _ARCHIVE.search(text))
    return has_links and not re.search(r'"(?:text|content|mapping|chat_messages|pengenuity)"\s*:', text, re.I)


def _parts_in(folder: Path) -> list[Path]:
    """Zipped, or unpacked, each perhaps into a folder of its own."""
    unpacked = (*folder.glob("conversations*.json"), *folder.glob("conversations*/conversations*.json"))
    return sorted([*(path for path in unpacked if _PART.search(path.name)), *folder.glob("conversations*.zip")])


def _files(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    for part in _parts_in(path) if path.is_dir() else [path]:
        with part.open("rb") as file:
            is_archive = file.peek(2).startswith(b"PK")
            yield from _members(str(part), file, depth=1) if is_archive else [(str(part), file)]


def _members(name: str, file: IO[bytes], depth: int) -> Iterator[tuple[str, IO[bytes]]]:
    """An archive may be wrapped in another one."""
    with ZipFile(file) as archive:
        parts = sorted(filter(_PART.search, archive.namelist()))
        for member in parts:
            with archive.open(member) as part:
                yield f"{name}/{member}", part
        for member in sorted(archive.namelist()) if depth and not parts else ():
            if member.endswith(".zip") and not member.startswith("__MACOSX"):
                with archive.open(member) as inner:
                    yield from _members(f"{name}/{member}", inner, depth - 1)


def _items(file: IO[bytes]) -> Iterator[Any]:
    head = file.read(1000)
    encoding = json.detect_encoding(head)
    file.seek(0)
    is_list = head.decode(encoding, "ignore").lstrip().startswith("[")
    utf8 = file if encoding == "utf-8" else codecs.EncodedFile(file, "utf-8", encoding)
    # The compiled parser refuses half of an emoji, which a message that was cut off may hold.
    for item in ijson.get_backend("python").items(
        utf8, "item" if is_list else "", multiple_values=True, use_float=True
    ):
        yield from item["conversations"] if isinstance(item, dict) and "conversations" in item else [item]


def _chatgpt(place: str, given: Mapping[str, Any]) -> Conversation:
    nodes, at, messages = given["mapping"], given.get("create_time"), []
    leaf = given.get("current_node")
    if leaf not in nodes:
        leaf = max(
            reversed(nodes), key=lambda id: (nodes[id].get("message") or {}).get("create_time") or 0, default=None
        )
    for id in _branch({id: node.get("parent") for id, node in nodes.items()}, leaf):
        message = nodes[id].get("message") or {}
        at, content = message.get("create_time") or at, message.get("content") or {}
        is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        is_spoken = content.get("content_type", "text") in ("text", "multimodal_text")
        role = _ROLES.get((message.get("author") or {}).get("role", ""))
        if role and is_spoken and not is_hidden and message.get("recipient") in (None, "all"):
            parts = (part.get("text") if isinstance(part, dict) else part for part in content.get("parts") or ())
            text = _MARKUP.sub(_marked_name, "\n".join(filter(None, parts)))
            messages.append({"role": role, "content": text, "id": id, "at": at})
    name = given.get("conversation_id") or given.get("id") or next(iter(nodes), "")
    return Conversation(place, f"chatgpt-{name}", messages)


def _marked_name(markup: re.Match[str]) -> str:
    """A citation goes. Of `entity["people", "Ada Lovelace", 0]`, the name stays."""
    strings = re.findall(r'"((?:[^"\\]|\\.)*)"', markup[1] or "")
    return str(strings[1]).replace('\\"', '"') if len(strings) > 1 else ""


def _claude(place: str, given: Mapping[str, Any]) -> Conversation:
    nodes = {message.get("uuid") or str(number): message for number, message in enumerate(given["chat_messages"])}
    before = dict(zip(nodes, [None, *nodes], strict=False))  # older exports are one straight line
    parents = {id: message.get("parent_message_uuid") or before[id] for id, message in nodes.items()}
    leaf, messages = given.get("current_leaf_message_uuid"), []
    for id in _branch(parents, leaf if leaf in nodes else next(reversed(nodes), None)):
        message = nodes[id]
        blocks = message.get("content") or [{"type": "text", "text": message.get("text")}]
        text = "\n".join(block["text"] for block in blocks if block.get("type") == "text" and block.get("text"))
        if role := _ROLES.get(message["sender"]):
            at = message.get("created_at") or given.get("created_at")
            messages.append({"role": role, "content": text, "id": id, "at": at})
    return Conversation(place, f"claude-{given.get('uuid') or next(iter(nodes), '')}", messages)


def _branch(parents: dict[str, Any], leaf: Any) -> list[str]:
    """From the root to `leaf`. It uses up `parents`, so a loop ends too."""
    path = []
    while leaf in parents:
        path.append(leaf)
        leaf = parents.pop(leaf)
    return path[::-1]
