"""What a short English sentence claims, where its form leaves no doubt."""

import calendar
import re
from dataclasses import dataclass

from .words import content_terms

LONGEST_CLAIM = 300

_SINGLE_VALUED = """lives in, works at, works for, reports to, is married to, is located in, was born in, runs on,
address, age, birthday, capital, city, colour, color, deadline, email, email address, employer, location, manager,
name, owner, password, phone, phone number, price, status, stock, time zone, timezone, title, version"""
SINGLE_VALUED = tuple(relation.strip() for relation in _SINGLE_VALUED.split(","))

_PART = r"[^,;!?]{1,80}?"
_NOW = r"(?P<now>now |currently )?"
_VERBS = "lives in|works at|works for|reports to|runs on"
_NOUNS = "|".join(name for name in SINGLE_VALUED if not name.endswith((" in", " at", " for", " to", " on")))
_FORMS = [
    re.compile(form, re.I)
    for form in (
        rf"(?P<subject>{_PART})['’]s (?P<relation>{_PART}) "
        rf"(?:is {_NOW}|(?P<changed>(?:has )?changed to ))(?P<object>.+)",
        rf"the (?P<relation>{_PART}) of (?P<subject>{_PART}) is {_NOW}(?P<object>.+)",
        rf"(?P<subject>{_PART}) (?P<relation>{_NOUNS}) "
        rf"(?:is {_NOW}|(?P<changed>(?:has )?(?:changed|moved) to ))(?P<object>.+)",
        rf"(?P<subject>{_PART}) {_NOW}(?P<relation>{_VERBS}) (?P<object>.+?)(?P<changed> now)?",
        rf"(?P<subject>{_PART}) (?P<changed>(?:has )?moved to) (?P<object>.+)",
    )
]
_NOT = r"(?:not|\w+n['’]t|never)"
_RETRACTIONS = [
    re.compile(rf"({_PART}) {form}(?:(?:[,;.]| but| and) .*)?", re.I)
    for form in (rf"no longer ({_PART})", rf"{_NOT} ({_PART}) any ?(?:more|longer)")
]
_WHEN = "|".join(
    [*calendar.day_name, *calendar.month_name[1:], "today|tomorrow|tonight|noon|morning|afternoon|evening"]
)
_TIME = re.compile(
    rf"(?:(?:the|next|this|\d\w*)(?: of)? )*(?:{_WHEN}|week|weekend|month|year|\d\d?(?::\d\d| ?[ap]\.?m)\w*"
    r"|\d\d?(?:st|nd|rd|th)$|\d{4}-\d\d-\d\d)\b.*",
    re.I,
)
_DENIAL = re.compile(rf"({_PART}) {_NOT} ({_PART})", re.I)


@dataclass(frozen=True)
class Claim:
    subject: str
    relation: str
    object: str
    announces_change: bool = False


def normal(part: str) -> str:
    return " ".join(content_terms(part)) or part.casefold()


def read_claim(text: str) -> Claim | None:
    for form in _FORMS:
        if match := form.fullmatch(_sentence(text)):
            parts = match.groupdict()
            changes = bool(parts.get("now") or parts.get("changed"))
            return Claim(parts["subject"], parts.get("relation", "lives in"), parts["object"], changes)
    return None


def are_alike(first: str, second: str) -> bool:
    """Whether two values are of one sort: "Ann's phone is now broken" does not give her a new number."""

    def sort(value: str) -> str:
        if _TIME.fullmatch(value):
            return "time"
        return "number" if re.search(r"\d", value) else "words" if value.islower() else "name"

    return sort(first) == sort(second)


def retracted(text: str) -> str | None:
    """For "X is no longer Y", the statement that has ended: "X is Y"."""
    match = next(filter(None, (form.fullmatch(_sentence(text)) for form in _RETRACTIONS)), None)
    return f"{match[1]} {match[2]}" if match else None


def denied(text: str) -> str | None:
    """For "X is not Y", the statement that it contradicts."""
    match = _DENIAL.fullmatch(_sentence(text))
    return f"{match[1]} {match[2]}" if match else None


def _sentence(text: str) -> str:
    return text.strip().rstrip(".!") if len(text) <= LONGEST_CLAIM else ""
