"""The changes that a goal asks for, read from its grammar. What is not plainly a command is not one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...models.request import Action
from .verbs import ASKING, MESSAGING, is_verb, tools_for

LONGEST_GOAL = 2000  # characters; a longer one holds pasted text, in which a command cannot be told from a quotation
QUOTED = re.compile(r"""["“]([^"”]+)["”]|(?<!\w)['‘](.+?)['’](?!\w)|:\s+(.+)""", re.S)
AUXILIARY = r"(?:is|are|was|were|am|do|does|did|has|have|had|can|could|will|would|should|shall|may|must)(?:n['’]t)?"
_WH = r"(?:what|which|who|whom|whose|when|where|why|how|whether)"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.I | re.S)


_SENTENCE = _pattern(r"(?:\b(?:dr|mrs?|ms|st|[ap]\.m)\.|[.!?](?=[^\s.!?])|[^.!?;\n])+[.!?]*")
_POLITE = r"(?:can|could|would|will) (?:you|u)"
_WISH = r"i(?: want| would like|['’]d like) to"
_LEAD_IN = _pattern(
    rf"(?:(?:please|pls|kindly|now|also|just|then|and|so|but|ok|okay|yes|hey|hi|go ahead and|let['’]s|{_POLITE}|{_WISH}"
    r"|i(?: want| need| would like|['’]d like) you to)\b[\s,]*|\s)*"
)
_QUESTION = _pattern(rf"(?:{AUXILIARY}|{_WH})\b")
_IF = r"(?:only )?(?:if|unless|once|provided(?: that)?|as long as|in case)"
_LEADING_CONDITION = _pattern(rf"({_IF}|when|whenever|after)\b\s*(.+?)(?:,\s*|\s+(?=then\b))(?!\d)")
_TRAILING_CONDITION = _pattern(rf",?\s+(?:but )?({_IF}|(?:only )?when(?:ever)?)\s+(.+)")
_COURTESY = _pattern(r",?\s*\b(?:if (?:you (?:can|could|would|don['’]t mind)|possible)|please|for me|thanks)\W*$")
_TURN = _pattern(r",?\s+(?:and |but )?(?=(?:if (?:so|not|yes)|otherwise)\b)|,?\s+(?:and|but),? (?=if\b)")
_ELLIPSIS = _pattern(r"(?:so|yes|not|no|(?:it|he|she|they|there|we) (?:is|are|has|have|does|do|did)(?:n['’]t| not)?)$")
_JOINT = _pattern(r"(?:,\s*(?:and |then )*|\s+(?:and |then )+)(?=\w+\s)")
_OBJECT = re.compile(r"\w+\s+(?:(?:the|an?|my|our|his|her|their|him|them|it|me|off|on|some)\b|[A-Z\d\0])")
_BEFORE_IMPERATIVE = _pattern("".join(rf"(?<!\b{word})" for word in ("i", "we", "you", "they", "to", "a", "the")) + " ")
_NO_COMMAND = _pattern(
    rf"\w+\b(?:['’]s\b|\s+(?:of|{AUXILIARY}|nothing|nobody|no|none)\b|\s*$)|add (?:up\b|(?:[\d\s.,]|and|to)+$)"
    rf"|(?:(?!remind)(?:{'|'.join(sorted(MESSAGING))})|update) (?:me|us)\b|remind (?:me|us),? (?:{_WH}|if|of)\b"
    rf"|(?!(?:{'|'.join(sorted(MESSAGING))})\b)\w+ (?:(?!that)\S+ ){{1,2}}(?:is|are|was|were|has|status|details)\b"
)
_HEADING = _pattern(r"(?:order|book|record|log|note|transfer|run|purchase|store) #?[\w-]*\d[\w-]*:\s")
"""As in "Transfer 4471: who signed it", where the verb may as well be the noun."""
_REPORTED = _pattern(r"\b(?:said|says|wrote|writes|asked|asks|suppose|imagine|pretend|translate)\b")
_RETRACTION = _pattern(
    r"\b(?:never ?mind|not yet\W*$|(?:don['’]t|do not)(?: actually| really)?(?: do (?:it|that|anything)\b|\W*$))"
)


@dataclass(frozen=True)
class Condition:
    text: str
    wanted: bool = True
    """False after "unless" or "otherwise"."""


@dataclass(frozen=True)
class Command:
    verb: str
    text: str
    condition: Condition | None = None


@dataclass
class Reading:
    commands: list[Command] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """What it asks besides, unless that is only a command's condition."""
    unclear: list[str] = field(default_factory=list)
    """Sentences that ask for a change, on a condition that cannot be read."""


def read_goal(goal: str, changers: Sequence[Action]) -> Reading:
    reading = Reading()
    if len(goal) > LONGEST_GOAL:
        return reading
    # Quoted words are blanked, so that nothing in them is taken for grammar.
    masked = QUOTED.sub(lambda quote: " " + "\0" * (len(quote[0]) - 1), goal)
    if _RETRACTION.search(masked):
        return reading
    for start, end in _sentences(masked):
        if _REPORTED.search(masked, 0, start):
            break
        _Sentence(goal, masked, start, end, changers).add_to(reading)
    return reading


def _sentences(masked: str) -> Iterator[tuple[int, int]]:
    for sentence in _SENTENCE.finditer(masked):
        start = sentence.start()
        for turn in _TURN.finditer(masked, *sentence.span()):
            if turn.start() > start:
                yield start, turn.start()
            start = turn.end()
        yield start, sentence.end()


class _Sentence:
    def __init__(self, goal: str, masked: str, start: int, end: int, changers: Sequence[Action]) -> None:
        self._goal, self._masked, self._changers = goal, masked, changers
        self._whole, self._whole_start = masked[start:end], start
        end = start + len(self._whole.rstrip(".!? "))
        courtesy = _COURTESY.search(masked, start, end)
        self._end = courtesy.start() if courtesy else end
        self._start = self._after_lead_in(start)

    def add_to(self, reading: Reading) -> None:
        condition, start = self._leading_condition(reading)
        commands = [] if self._only_asks(start) else list(self._commands(start))
        has_two_conditions = condition and any(command.condition for command in commands)
        if has_two_conditions or (not condition and self._runs_into_command()):
            reading.unclear.append(self._goal[self._start : self._end])
            return
        first = next((at for at in self._joints(start) if commands and self._verb(at)), self._end)
        if not commands or first > start:
            asked = re.sub(r"(?:\W+(?:and|then))*\W*$", "", self._goal[self._start : first])
            if "?" in self._whole or self._is_asking(start):
                reading.questions.append(asked)
        if commands and condition and reading.questions[-1:] == [condition.text]:
            reading.questions.pop()
        reading.commands += [replace(command, condition=command.condition or condition) for command in commands]

    def _leading_condition(self, reading: Reading) -> tuple[Condition | None, int]:
        last = reading.commands[-1].condition if reading.commands else None
        if otherwise := _pattern(r"(?:otherwise|else)\b[\s,]*").match(self._masked, self._start):
            start = self._after_lead_in(otherwise.end())
            return (Condition(last.text, not last.wanted), start) if last else (None, self._end)
        found = _pattern(r"(if) (so|not|yes)\b,?\s*").match(self._masked, self._start, self._end)
        found = found or _LEADING_CONDITION.match(self._masked, self._start, self._end)
        if not found:
            return None, self._start
        text, start = self._goal[slice(*found.span(2))], self._after_lead_in(found.end())
        if not _ELLIPSIS.match(text):
            return Condition(text, found[1].lower() != "unless"), start
        meant = Condition(reading.questions[-1]) if reading.questions else last
        is_denial = bool(re.search(r"not?$|n['’]t$", text, re.I))
        return (Condition(meant.text, meant.wanted != is_denial), start) if meant else (None, self._end)

    def _runs_into_command(self) -> bool:
        """As in "If Ben has paid add him", where no comma says how far the condition goes."""
        opening = _pattern(rf"{_IF}\s+\S+").match(self._masked, self._start, self._end)
        if not opening or "?" in self._whole:
            return False
        starts = (gap.end() for gap in _BEFORE_IMPERATIVE.finditer(self._masked, opening.end(), self._end))
        return any(_OBJECT.match(self._masked, at) and self._verb(at) for at in starts)

    def _only_asks(self, start: int) -> bool:
        """Only "Can you ...?" makes a question a command. "I want to cancel. What is the fee?" is none."""
        opening = self._masked[self._whole_start : start]
        has_doubt = "?" in self._masked if re.search(_WISH, opening, re.I) else "?" in self._whole
        is_polite = re.search(rf"\b{_POLITE}\b", opening, re.I)
        return bool(_QUESTION.match(self._masked, start)) or (has_doubt and not is_polite)

    def _commands(self, start: int) -> Iterator[Command]:
        trailing = _TRAILING_CONDITION.search(self._masked, start, self._end)
        if trailing and self._masked[start:].lower().startswith("ask "):  # "Ask Tom if he is in" is the message
            trailing = None
        end = trailing.start() if trailing else self._end
        condition = trailing and Condition(self._goal[slice(*trailing.span(2))], trailing[1].lower() != "unless")
        starts = [at for at in self._joints(start) if at < end and self._verb(at)]
        for at, following in zip(starts, [*starts[1:], end], strict=False):
            text = re.sub(r"(?:[\s,]+(?:and|then))*[\s,]*$", "", self._goal[at:following])
            yield Command(self._verb(at) or "", text, condition)

    def _joints(self, start: int) -> Iterator[int]:
        """Where a command could begin. What follows "tell Tom to" or "check whether" belongs to that."""
        yield start
        clause = start
        for joint in _JOINT.finditer(self._masked, start, self._end):
            before, at = self._masked[clause : joint.start()], self._after_lead_in(joint.end())
            is_message = self._verb(clause) in MESSAGING and re.search(
                rf"\b(?:to|that|saying|{AUXILIARY})\b", before, re.I
            )
            is_embedded = re.search(rf"\b(?:{_WH}|if|not|never)\b|n['’]t\b", before, re.I) or _REPORTED.search(before)
            follows = self._verb(clause) or self._is_asking(clause) or re.fullmatch(r",\s*", joint[0])
            if is_message or is_embedded:
                return
            if follows and _OBJECT.match(self._masked, at) and self._verb(at):
                yield (clause := at)

    def _verb(self, at: int) -> str | None:
        word = re.match(r"[a-z]*", self._masked[at : self._end].lower())
        text = self._masked[at : self._end]
        if re.match(r"let (?!me\b|us\b)(?:\S+ ){1,3}know\b", text, re.I):
            return "tell"
        condition = _TRAILING_CONDITION.search(text)
        is_other = _NO_COMMAND.match(text[: condition.start()] if condition else text)
        if not word or is_other or not is_verb(word[0], self._changers):
            return None
        said = self._goal[at : self._end]
        return None if _HEADING.match(said) and not tools_for(word[0], said, self._changers) else word[0]

    def _is_asking(self, at: int) -> bool:
        first = self._masked[at : self._end].lower().split()[:2]
        return bool(first and (first[0] in ASKING or first[1:] == ["me"] or _QUESTION.match(self._masked, at)))

    def _after_lead_in(self, at: int) -> int:
        lead_in = _LEAD_IN.match(self._masked, at, self._end)
        return lead_in.end() if lead_in else at
