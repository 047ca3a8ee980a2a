"""Commands that a small model would get wrong in a way that no check of its arguments shows."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from ...memory.language.words import content_terms, is_negated, stem
from ...models.request import Action
from ...procedures.source import values
from .commands import QUOTED, Command
from .subjects import read_all
from .verbs import MESSAGING, name_terms, name_words

_SELECTS = re.compile(
    r"\b(?:who|whoever|whose|which|whichever|(?:every|any)(?:one|body|thing)|each|except"
    r"|that (?:are|is|ha[sv]e?)(?:n.t)?|the (?:most|least|last|(?!\w*[ur]est\b|\w*test\b)\w{3,}est|latest))\b",
    re.I,
)
_LATER = re.compile(r"\b(?:later|tonight|after|at \d+(?::\d\d| ?[ap]m)|in \w+ (?:minutes?|hours?))\b", re.I)
_TAKES_TIME = {
    "date",
    "day",
    "time",
    "when",
    "start",
    "due",
    "at",
    "id",
    "datetime",
    "minutes",
    "delay",
    "title",
    "text",
}
_RESTRICTS = re.compile(r"\b(?:before|only|unless|first|without)\b", re.I)


def objection(command: Command, tools: Sequence[Action], today: date) -> str | None:
    words = QUOTED.sub("", command.text)
    if command.verb in MESSAGING:  # what follows is the message
        words = re.split(r"\b(?:that|saying|about)\b|^\w+ \w+ (?:to|the)\b", words)[0]
    if _SELECTS.search(words):
        return "I cannot work out safely who or what is meant. Name them."
    days = [found for _, found in read_all(words, lambda span: values.dates(span, today)) if today not in found]
    taken = {word for tool in tools for name in tool.parameters.get("properties", ()) for word in name_words(name)}
    if (days or _LATER.search(words)) and not taken & _TAKES_TIME:
        return "I can only do it now."
    return None


def rule_against(command: Command, tools: Sequence[Action], profile: Iterable[str]) -> str | None:
    """A line of the user's profile that restricts this kind of change. Only the user can say whether it applies."""
    about = {stem(command.verb)}.union(*(name_terms(tool.name) for tool in tools))
    restricting = (line for line in profile if is_negated(line) or _RESTRICTS.search(line))
    return next((line.removeprefix("- ") for line in restricting if about.intersection(content_terms(line))), None)
