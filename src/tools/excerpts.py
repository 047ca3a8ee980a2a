"""Showing a long result in pieces: by page, or around the words that are looked for."""

import math
import re

from ..errors import InputError

_WORD = re.compile(r"\w+")
_WINDOW = 240  # characters that one match is shown in


def page(text: str, number: int, size: int) -> str:
    """One page of `size` characters, counted from 1."""
    pages = max(1, math.ceil(len(text) / size))
    if not 1 <= number <= pages:
        raise InputError(f"There is no page {number}: the pages are 1 to {pages}.")
    return f"[page {number} of {pages}]\n{text[(number - 1) * size : number * size]}"


def find(text: str, query: str, size: int) -> str:
    """The places that best match `query`, in about `size` characters, each with its page number."""
    terms = list(dict.fromkeys([query.strip().lower(), *_WORD.findall(query.lower())]))
    width = min(_WINDOW, size)
    starts = range(0, len(text), max(1, width // 2))  # overlapping, so that a match is whole in one window
    windows = [text[start : start + width].lower() for start in starts]
    scores = [0.0] * len(windows)
    for term in filter(None, terms[:20]):
        holders = [index for index, window in enumerate(windows) if term in window]
        for index in holders:
            scores[index] += math.log(1 + len(windows) / len(holders))
    chosen: list[int] = []
    for index in sorted(range(len(windows)), key=lambda index: -scores[index]):
        if not scores[index] or len(chosen) >= max(1, size // (width + 20)):
            break
        if all(abs(index - other) > 1 for other in chosen):
            chosen.append(index)
    places = [starts[index] for index in chosen]
    found = [f"[page {start // size + 1}] {text[start : start + width].strip()}" for start in places]
    return "\n".join(found) or f"Nothing matches {query!r}."
