"""The rules of evidence: which of a model's findings may change the memory. They hold in any language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from ...formats.text import storable
from ...settings.secrets import redact
from ..language.names import identifiers, is_supported, numbers
from ..language.words import content_terms, fold, words
from ..profile import RULE, USER, is_from_tools, is_rule, names_user
from ..records import Record, Source
from .episodes import CALL
from .reading import MESSAGE_CHARS, Finding, Reading

_LONGEST_FACT = 1000
_VITAL = 1.0
_LIKENESS = 90  # of a quote to its source, in percent
_THE_USER = re.compile(r"^(?:the )?user(?:['’]s)?\b(?! \W?\w*\d)", re.I)
_LONG_NUMBER = re.compile(r"(?<!\d)(?!(?:19|20)\d\d(?!\d))\d{3,}")  # but no year, which may come from the date


@dataclass(frozen=True)
class Change:
    source: Record
    fact: Record | None
    targets: Sequence[Record]
    """What it ends, or forgets."""
    forgets: bool = False
    is_doubtful: bool = False
    """A tool's text may have caused it, and it is not a tool's to make."""


def judged(finding: Finding, reading: Reading) -> Change | None:
    text = storable(redact(" ".join(finding.text.split())))
    source = _quoted(finding.quote, reading) or _restated(text, reading)
    if source is None:
        return None
    targets = [found for n in finding.replaces if (found := reading.numbered.get(n))]
    is_personal = finding.kind != "fact" or names_user(finding.about) or bool(_THE_USER.match(text))
    if source.type != CALL and not is_personal and _borrows(text, reading):
        source = max(reading.calls, key=lambda call: len(_terms(text) & _terms(call.text)))
    if source.type == CALL:
        if is_personal or not _is_fact(text) or not _is_backed(text, source, reading):
            return None
        return Change(source, _fact(text, finding, source), list(filter(is_from_tools, targets)))
    if finding.kind == "forget":
        return Change(source, None, targets, forgets=True, is_doubtful=bool(reading.calls))
    targets = [target for target in targets if target.id != source.id]
    is_doubtful = bool(reading.calls) and _may_be_steered(text, targets, source, reading)
    if text and not (_is_fact(text) and (is_doubtful or _is_backed(text, source, reading))):
        return None
    return Change(source, _fact(text, finding, source) if text else None, targets, is_doubtful=is_doubtful)


def _quoted(quote: str, reading: Reading) -> Record | None:
    if len(wanted := _letters(quote)) < 2:
        return None
    sources = [(e, _letters(e.text[: 4 * MESSAGE_CHARS])) for e in (*reversed(reading.messages), *reading.calls)]
    exact = (episode for episode, text in sources if wanted in text)
    near = (e for e, text in sources if len(text) >= len(wanted) and fuzz.partial_ratio(wanted, text) >= _LIKENESS)
    return next(exact, None) or next(near, None)


def _restated(text: str, reading: Reading) -> Record | None:
    """With no quote to go by, a fact must be mostly in its source's own words, with all its names and numbers."""
    said, bare = _terms(text), _THE_USER.sub("it", text)
    sources = [episode for episode in (*reading.messages, *reading.calls) if is_supported(bare, episode.text)]
    best = max(sources, key=lambda episode: len(said & _terms(episode.text)), default=None)
    return best if best and len(said & _terms(best.text)) > len(said) / 2 else None


def _is_fact(text: str) -> bool:
    is_whole = all(text.count(opening) == text.count(closing) for opening, closing in ("()", "{}"))
    return len(words(text)) > 1 and is_whole and ") gave: " not in text and len(text) <= _LONGEST_FACT


def _is_backed(text: str, source: Record, reading: Reading) -> bool:
    """Words may differ from the source's. Codes, addresses and figures may not."""
    if source.type == CALL:
        backing = f"{source.text} {source.at.date()}"
        return numbers(text) <= numbers(backing) and all(code in _letters(backing) for code in _codes(text))
    backing = _letters(" ".join(record.text for record in reading.numbered.values()))
    return all(code in backing for code in _codes(text))


def _may_be_steered(text: str, targets: Sequence[Record], source: Record, reading: Reading) -> bool:
    said = _terms(text)
    own = said & _terms(source.text)
    if not own or _borrows(text, reading):
        return True
    theirs = [target for target in targets if not is_from_tools(target)]
    return any(is_rule(old) or old.importance == _VITAL or not said & _terms(old.text) for old in theirs)


def _borrows(text: str, reading: Reading) -> bool:
    """Whether it has a word that a tool said, and the user did not."""
    shown = _terms(reading.tool_text) if reading.calls else set()
    return bool((_terms(text) & shown).difference(*(_terms(message.text) for message in reading.messages)))


def _fact(text: str, finding: Finding, source: Record) -> Record:
    is_personal = (
        finding.kind == "rule"
        or names_user(finding.about)
        or (not finding.about and (finding.kind == "vital" or bool(_THE_USER.match(text))))
    )
    subject = USER if is_personal else storable(finding.about.strip()[:100])
    is_told = source.type != CALL
    return Record(
        text=text,
        type=RULE if finding.kind == "rule" else None,
        explicit=finding.kind == "rule",
        origin="agent",
        layer="long" if is_personal else "short",
        importance=_VITAL if finding.kind == "vital" else 0.7 if is_told else 0.5,
        at=source.at,
        sources=[(source.sources[0] if source.sources else Source()).model_copy(update={"episode": source.id})],
        details={"confidence": 0.9 if is_told else 0.8, **({"subject": subject} if subject else {})},
    )


def _codes(text: str) -> set[str]:
    latin = re.sub(r"[^\x00-\u024f]", " ", text)  # scripts without spaces would join a code to its sentence
    addresses = [word for word in latin.split() if "@" in word or "://" in word]
    return {_letters(code) for code in (*identifiers(latin), *addresses, *_LONG_NUMBER.findall(text))}


def _terms(text: str) -> set[str]:
    return set(content_terms(text[: 4 * MESSAGE_CHARS])) - {USER}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))
