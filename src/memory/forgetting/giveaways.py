"""The words that give a memory away in other sentences."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from ..language.words import STOP_WORDS
from ..records import ENTITY, SOLVED_RUN, SUMMARY, Record
from ..tables.records import records

LONG_TEXT = 20  # characters; a shorter text, such as a name, is also said by chance
SHORTEST = 4  # bytes
# What the agent keeps of conversations, or makes of them and of other memories. A taught procedure is explicit.
SECOND_HAND = (records.c.origin == "agent") & (
    records.c.kind.in_(("episodic", "strategic"))
    | records.c.type.in_((SOLVED_RUN, SUMMARY, ENTITY))
    | ((records.c.type == "procedure") & ~records.c.explicit)
)
_WORD = re.compile(r"\w+(?:[-.,@/]\w+)*")
_DATE = re.compile(r"(?:19|20)\d\d(?:-\d\d)*")
# Many things have the same date, time, amount or measure.
_QUANTITY = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[-./]\d\d?[-./]\d+|\d+00|\d+(?:,\d+)*[.,]\d+|[\d.,]+[a-z]{1,3}", re.I)
_SHORTEST_IDENTIFIER = 5
_READ = 2000  # characters


def giveaways(record: Record, messages: Sequence[Record]) -> set[str]:
    """Its stated value; or else its codes; or else what it shares with the user's `messages`."""
    if record.kind not in ("semantic", "episodic") or record.origin == "caller":
        return set()
    said = " ".join(episode.text[:_READ] for episode in messages if episode.actor == "user")
    value = str(record.details.get("object") or "")
    found = {value, *_codes(value)} if value else _distinctive(record.text[:_READ], said)
    return {word for word in found if len(word.encode()) >= SHORTEST and not _DATE.fullmatch(word)}


def is_identifier(word: str) -> bool:
    """Whether it names one thing wherever it stands, as an address or a long code does."""
    is_code = bool(re.search(r"\d", word)) and len(word) >= _SHORTEST_IDENTIFIER and not _QUANTITY.fullmatch(word)
    return bool(_WORD.fullmatch(word)) and ("@" in word or is_code)


def _distinctive(text: str, messages: str) -> set[str]:
    """Its codes; or else the names, or the longest words, that it shares with the user's messages."""
    said = set(_WORD.findall(messages))
    shared = [word for word in _WORD.findall(text) if word in said and word.lower() not in STOP_WORDS]
    names = {word for word in shared if word[0].isupper() and not text.startswith(word)}
    if marked := _codes(text) or names:
        return marked
    if shared:
        return set(sorted((word for word in shared if len(word) > SHORTEST), key=len)[-2:])
    match = SequenceMatcher(None, text, messages[:_READ], autojunk=False).find_longest_match()
    common = text[match.a : match.a + match.size]
    return set() if " " in text else {common}  # a script that is written without spaces


def _codes(text: str) -> set[str]:
    """A short number tells only with the word after it, or else the one before."""
    words = _WORD.findall(text)
    return {
        word if len(word) >= SHORTEST else " ".join(words[place : place + 2] if place < len(words) - 1 else words[-2:])
        for place, word in enumerate(words)
        if re.search(r"[\d@]", word) and not _DATE.fullmatch(word)
    }
