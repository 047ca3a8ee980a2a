"""Tags as people type them."""

import re
from collections.abc import Iterable
from unicodedata import normalize

_BETWEEN = re.compile(r"[,，]|\s(?=#)")


def tag_keys(tags: Iterable[str]) -> list[str]:
    """What tags are found by: `#Home, work` gives `home` and `work`. A tag of nothing but signs stays as it is."""
    keys: list[str] = []
    for tag in tags:
        parts = (part.strip().lstrip("#").strip() for part in _BETWEEN.split(normalize("NFC", tag).casefold()))
        keys += list(filter(None, parts)) or [tag]
    return list(dict.fromkeys(keys))
