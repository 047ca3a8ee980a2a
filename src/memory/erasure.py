"""What a purge erases from the logs of one namespace, and where.

Equal words are no proof of a copy. So a phrase is erased as far as it tells where it came from:

- an identifier, such as an address or a long code, wherever a log holds it;
- a memory's whole text, if it is long, except where the user has said it independently;
- any other phrase only in the runs that the memory came from, and in those that had it from the memory.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, Self
from urllib.parse import quote

from ..formats.text import shorten
from .records import Record

ERASED = "[erased]"
# Below these names lies data that is not ours, whose keys and numbers may be copies too.
_PAYLOADS = {"args", "value", "input", "output", "result", "data", "metadata", "effects"}
_STRUCTURE = {"type", "status", "outcome", "decision", "verdict", "kind", "at", "tool", "tools"}
_STRUCTURE |= {"id", "call_id", "run", "run_id", "episode", "procedure", "model"}
_SHOWN = 200  # characters of a text in a report

Speaker = Literal["user", "tool", "agent"]
Subject = Literal["memory", "run", "procedure", "test", "tool use", "upload"]
Outcome = Literal["forgotten", "deleted", "redacted", "ended", "retired", "kept"]


@dataclass(frozen=True)
class Affected:
    """One thing that forgetting a memory changes, or leaves though it says the same."""

    namespace: str
    kind: Subject
    id: str
    outcome: Outcome
    text: str

    @classmethod
    def memory(cls, namespace: str, record: Record, outcome: Outcome) -> Self:
        return cls(namespace, "memory", record.id, outcome, shorten(record.text, _SHOWN))


@dataclass(frozen=True)
class Transcript:
    """A run, or a turn of a conversation."""

    id: str
    thread: str | None
    at: datetime
    parts: Sequence[tuple[Speaker, Any]]
    """Texts or JSON data, in the order in which they were said."""
    recalled: Collection[str] | None
    """The ids of the memories that it was shown, or None if that was not recorded."""


@dataclass(frozen=True)
class Traces:
    """What would give the purged memories away."""

    identifiers: frozenset[str]
    quotes: frozenset[str]
    words: frozenset[str]
    """Every phrase, those above too."""
    told_in: frozenset[str] = frozenset()
    """The runs in which the user told them."""
    read_in: frozenset[str] = frozenset()
    """The other runs that they came from."""
    in_profile_since: datetime | None = None
    used_since: datetime | None = None


class Eraser:
    """Puts `ERASED` in the place of some phrases, and of the text of some memories as it was shown."""

    def __init__(self, phrases: Iterable[str], ids: Collection[str] = ()) -> None:
        self.ids = ids
        self._pattern = _pattern(frozenset(phrases))

    def finds(self, value: Any) -> bool:
        return bool(self.applied(value) != value)

    def applied(self, value: Any, *, is_payload: bool = False) -> Any:
        """Text or JSON data, without them."""
        if isinstance(value, dict):
            return self._applied_to_fields(value, is_payload)
        if isinstance(value, list | tuple):
            return type(value)(self.applied(item, is_payload=is_payload) for item in value)
        if self._pattern and isinstance(value, str):
            return self._pattern.sub(ERASED, value)
        is_copy = self._pattern and is_payload and type(value) in (int, float) and self._pattern.fullmatch(str(value))
        return ERASED if is_copy else value

    def _applied_to_fields(self, fields: Mapping[str, Any], is_payload: bool) -> dict[str, Any]:
        if "text" in fields and str(fields.get("id")) in self.ids:  # it may have been cut or reflowed
            fields = {**fields, "text": ERASED}
        if "label" in fields and str(fields.get("memory")) in self.ids:  # as an answer cites it
            fields = {**fields, "label": ERASED}
        erased: dict[str, Any] = {}
        for name, item in fields.items():
            key = self.applied(name) if is_payload else name
            if key != name and key in erased:
                key = f"{key} {len(erased)}"
            is_ours = name in _STRUCTURE or (name, fields.get("type")) == ("reason", "advised")  # others are prose
            is_structure = not is_payload and is_ours and isinstance(item, str) and " " not in item
            erased[key] = item if is_structure else self.applied(item, is_payload=is_payload or name in _PAYLOADS)
        return erased


class Erasure(Eraser):
    """By itself it erases what is a copy wherever it stands. `in_runs` gives what to erase from a run's own data."""

    def __init__(self, namespace: str, records: Sequence[Record], traces: Traces, *, held: Collection[str]) -> None:
        """`held` are the phrases that another memory says too, so that a log may have them from there."""
        self.namespace, self.records = namespace, records
        self.affected: list[Affected] = []
        self._traces = traces
        self._identifiers, self._quotes = traces.identifiers.difference(held), traces.quotes.difference(held)
        self._words = traces.words.difference(held) - self._identifiers
        self._runs_reached: set[str] = set()
        self._threads_reached: set[str] = set()
        self._phrases = dict.fromkeys(traces.told_in, traces.words)
        super().__init__(self._identifiers | self._quotes, {record.id for record in records})

    def follow(self, transcript: Transcript) -> None:
        """Work out what a run had from the memories. Give runs oldest first, since each may pass it on."""
        phrases = self._phrases.get(transcript.id, frozenset())
        if transcript.id in self._traces.read_in:
            copied = _unsaid(self._traces.words, transcript)
        else:
            copied = _unsaid(self._quotes, transcript)
            if self._was_shown(transcript):
                copied |= {word for word in self._words if _first_speaker(word, transcript) == "agent"}
        self._phrases[transcript.id] = phrases | copied
        if any(_first_speaker(phrase, transcript) for phrase in phrases | copied):
            self._runs_reached.add(transcript.id)
            self._threads_reached.add(transcript.thread or transcript.id)

    def in_runs(self, *runs: str | None) -> Eraser:
        """For what stems from these runs."""
        known = [self._phrases.get(run or "", self._quotes) for run in runs] or [self._quotes]
        return Eraser(self._identifiers.union(*known), self.ids)

    def report(self, kind: Subject, id: str, outcome: Outcome, text: str) -> None:
        self.affected.append(Affected(self.namespace, kind, id, outcome, shorten(text, _SHOWN)))

    def _was_shown(self, transcript: Transcript) -> bool:
        traces, recalled = self._traces, transcript.recalled
        since = traces.in_profile_since or (traces.used_since if recalled is None else None)
        if transcript.thread in self._threads_reached or (since and transcript.at >= since):
            return True
        # An episode's id begins with that of its run.
        return any(id in self.ids or id.rpartition("-")[0] in self._runs_reached for id in recalled or ())


def _unsaid(phrases: Iterable[str], transcript: Transcript) -> set[str]:
    said = [part for speaker, part in transcript.parts if speaker == "user"]
    return {phrase for phrase in phrases if not Eraser([phrase]).finds(said)}


def _first_speaker(phrase: str, transcript: Transcript) -> Speaker | None:
    eraser = Eraser([phrase])
    return next((speaker for speaker, part in transcript.parts if eraser.finds(part)), None)


@lru_cache(maxsize=256)
def _pattern(phrases: frozenset[str]) -> re.Pattern[str] | None:
    """Whole words, in any case and spacing, and also as JSON or a URL writes them."""
    bare = {text for phrase in phrases if (text := phrase.strip().rstrip("."))}
    forms = bare | {json.dumps(text, ensure_ascii=ascii)[1:-1] for text in bare for ascii in (True, False)}
    forms |= {quote(text, safe="") for text in bare if " " not in text}
    choices = "|".join(r"\s+".join(map(re.escape, form.split())) for form in sorted(forms, key=len, reverse=True))
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:{choices})(?![A-Za-z0-9])", re.I) if bare else None


def holds_placeholder(args: Mapping[str, Any]) -> bool:
    return ERASED in json.dumps(args, default=str)
