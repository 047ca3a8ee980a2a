"""A run's input: a text or JSON data that someone other than the user wrote."""

import email
import email.policy
from contextlib import suppress
from pathlib import Path, PurePath
from typing import BinaryIO

from pydantic import JsonValue, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from ..errors import InputError, naming
from ..system.decoding import decode, read_bytes
from .documents import file_text, html_text
from .tables import json_decoder
from .text import compact, digest, storable

MAX_INPUT_CHARS = 1_000_000
MAX_INPUT_FILE_BYTES = 25_000_000

_JSON: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)
_MAIL_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def checked_input(value: object) -> JsonValue:
    """As it is stored, or an error that says what is wrong with it. Dates become ISO text, and models their fields."""
    try:
        data = _JSON.validate_python(to_jsonable_python(value, inf_nan_mode="null"))
    except (PydanticSerializationError, ValidationError, ValueError) as error:
        raise InputError(f"The input must be text or JSON data: {str(error).splitlines()[0]:.200}") from None
    if (length := len(input_text(data))) > MAX_INPUT_CHARS:
        raise InputError(f"The input has {length:,} characters, over the limit of {MAX_INPUT_CHARS:,}.")
    if data is None or (isinstance(data, str) and not data.strip()):
        raise InputError("The input is empty.")
    return _storable(data)


def input_text(data: JsonValue) -> str:
    return data if isinstance(data, str) else compact(data)


def runbook_key(text: str) -> str:
    """The same for two runbooks that differ only in their spacing."""
    return digest(*text.split())


def read_input(path: Path) -> JsonValue:
    if path.is_file():
        _check_size(path.stat().st_size, str(path))
    return parse_input(read_bytes(path), str(path))


def read_piped_input(stream: BinaryIO, name: str = "stdin") -> JsonValue:
    """It has no name to go by, so a JSON object or list is data, and all else is text."""
    data = stream.read(MAX_INPUT_FILE_BYTES + 1)
    _check_size(len(data), name)
    text = parse_input(data, name)
    if isinstance(text, str) and text.lstrip().startswith(("{", "[")):
        with suppress(InputError):
            return checked_input(_json(text, name))
    return text


def parse_input(data: bytes, name: str) -> JsonValue:
    """By the end of its name: `.json` is parsed, and all else is read as text."""
    value: JsonValue
    match PurePath(name).suffix.lower():
        case ".json":
            value = _json(decode(data, name), name)
        case ".eml":
            value = _mail_text(data, name)
        case ".html" | ".htm":
            value = html_text(decode(data, name))[1]
        case _:
            value = file_text(data, name)
    with naming(name):
        return checked_input(value)


def _check_size(size: int, name: str) -> None:
    if size > MAX_INPUT_FILE_BYTES:
        raise InputError(f"{name} is larger than an input may be: {MAX_INPUT_FILE_BYTES:,} bytes.")


def _json(text: str, name: str) -> JsonValue:
    try:
        value: JsonValue = json_decoder(strict=True).decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON: {error}.") from None
    return value


def _mail_text(data: bytes, name: str) -> str:
    """The headers that a reader sees, the body, and the names of the attachments."""
    message = email.message_from_bytes(data, policy=email.policy.default)
    try:
        lines = [f"{header}: {message[header]}" for header in _MAIL_HEADERS if header in message]
        body = message.get_body(("plain", "html"))
        text = body.get_content() if body else ""
    except (LookupError, ValueError) as error:
        raise InputError(f"{name} cannot be read as an e-mail: {error}.") from None
    if body and body.get_content_subtype() == "html":
        text = html_text(text)[1]
    if attached := [part.get_filename() or part.get_content_type() for part in message.iter_attachments()]:
        lines.append(f"Attachments (not read): {', '.join(attached)}")
    return "\n".join([*lines, "", text.replace("\r\n", "\n")]).strip()


def _storable(data: JsonValue) -> JsonValue:
    match data:
        case str():
            return storable(data)
        case list():
            return [_storable(item) for item in data]
        case dict():
            return {storable(key): _storable(item) for key, item in data.items()}
    return data
