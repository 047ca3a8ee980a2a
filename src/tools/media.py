"""Takes images and other binary data out of a result, since a model cannot read them as base64 text."""

import base64
import binascii
import re
from contextlib import suppress
from typing import Any

from ..errors import InputError
from ..system.decoding import decode

MAX_IMAGE_BYTES = 3_750_000  # 5 MB in base64, the lowest limit among the providers
MAX_IMAGES = 8

_FORMATS = re.compile(rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.DOTALL)
_DATA_URL = re.compile(r"data:([\w/.+-]{0,100});base64,")
_MENTION = re.compile(r'"\((image \d, image/|[\d,]+ bytes of |an image that is not shown)[^()]{1,100}\)\\?"')
_BLOCK_TYPES = ("image", "image_url", "input_image", "audio", "video", "file")


def is_image(data: bytes) -> bool:
    return bool(_FORMATS.match(data))


def is_binary(data: bytes) -> bool:
    """Whether it begins as an image, a PDF file or a zip archive does."""
    return is_image(data) or data.startswith((b"%PDF", b"PK\x03\x04"))


def mentions_media(json_text: str) -> bool:
    """Whether one of its values is the words that `Media` puts in place of binary data."""
    return bool(_MENTION.search(json_text))


class Media:
    def __init__(self) -> None:
        self.images: list[dict[str, str]] = []
        self.count = 0

    def named(self, value: Any) -> Any:
        """Words in place of `value` if it is binary. Anything else is returned as it is."""
        if isinstance(value, bytes):
            with suppress(InputError):
                if not is_binary(value):
                    return decode(value, "The result")
            return self._name(value, "binary data")
        if encoded := _encoded(value):
            with suppress(binascii.Error, ValueError):
                return self._name(base64.b64decode(encoded[0]), encoded[1] or "binary data")
        return value

    def _name(self, data: bytes, kind: str) -> str:
        self.count += 1
        if not (found := _FORMATS.match(data)):
            return f"({len(data):,} bytes of {kind})"
        if len(data) > MAX_IMAGE_BYTES or len(self.images) == MAX_IMAGES:
            return f"(an image that is not shown: the limit is {MAX_IMAGES} of {MAX_IMAGE_BYTES:,} bytes each)"
        kind = f"image/{found.lastgroup}"
        self.images.append({"type": "image", "base64": base64.b64encode(data).decode(), "mime_type": kind})
        return f"(image {len(self.images)}, {kind})"


def _encoded(value: Any) -> tuple[str, str] | None:
    """The base64 text and media type of a data URL, or of a content block of LangChain, MCP, OpenAI or Anthropic."""
    if isinstance(value, str):
        start = _DATA_URL.match(value)
        return (value[start.end() :], start[1]) if start and " " not in value else None
    if not isinstance(value, dict) or not isinstance(value.get("type"), str) or value["type"] not in _BLOCK_TYPES:
        return None
    inner = value.get("source") or value.get("image_url") or value
    if not isinstance(inner, dict):
        return _encoded(inner)
    kind = inner.get("mime_type") or inner.get("mimeType") or inner.get("media_type")
    data = inner.get("base64") or inner.get("data")
    return (data, str(kind)) if kind and isinstance(data, str) else _encoded(inner.get("url"))
