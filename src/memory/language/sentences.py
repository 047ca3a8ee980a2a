"""What a sentence does, going by its form: whether it asks, corrects or repeats."""

import re

from .words import fold, stem

_LONGEST_QUESTION = 300
_ASKING = re.compile(
    r"\W*(?:(?:wh(?:at|ich|om?|ose|en|ere|y)|how)(?:['’]?s| \w+)?? (?:do|does|did|can|should|my)\b"
    r"|(?:wh(?:at|ich|o|en|ere)|how)(?:['’]?s| \w+)?? (?:is|are|was|were|have)\b(?!.*!)|wh(?:at|o|en|ere)['’]?s\b)",
    re.I,
)
_QUESTION_WORD = r"(?=wh(?:at|ich|o|en|ere|ether|y)\b|how\b|if\b)"
_REQUESTING = re.compile(
    r"\W*(?:please,? |(?:can|could|would|will) you (?:please )?)?"
    r"(?:(?:tell|show|give|get|find) me\b|remind me (?:again )?(?!to\b|that\b)|(?:help me )?(?:find|locate)\b"
    rf"|look (?:up|for)\b|search for\b|do you (?:know|remember)\b|(?:check|let me know) {_QUESTION_WORD}"
    rf"|i (?:(?:need|want|would like) to know|wonder|forg[eo]t|can['’]?t remember) {_QUESTION_WORD})",
    re.I,
)
_SENTENCE_END = re.compile(r"[.!] \w|[。！]")
FORGETTING = re.compile(
    r"(?:^|(?<=[.!?,] ))(?:(?:please|and|also|can you|could you),? )*forget "
    r"(?:(?:what|everything|anything|all) (?:(?:that )?i (?:said|told you)|you know) )?"
    r"(?:about |that |(?=my ))([^.!?\n]*)[.!?]?",
    re.I | re.M,
)
_CORRECTING = re.compile(r"\W*(?:correction|corrected|update|actually|sorry|oops|scratch that|change of plan)\b", re.I)
_CHANGING = re.compile(r"\b(?:now|no longer|instead|changed|moved|switched|rescheduled|postponed|cancell?ed)\b", re.I)
_LIGHT_WORDS = "a an the to in on at of that each every always usually really very quite just also too"
LIGHT_TERMS = frozenset(map(stem, _LIGHT_WORDS.split()))
_WORD_OR_SIGN = re.compile(r"-?\d+(?:[.,:/-]\d+)*|\w+|[^\w\s.,;:!'’\"“”-]")


def what_is_asked(text: str) -> str | None:
    """If `text` only asks or requests something, and tells nothing besides: its words after "please tell me"."""
    if len(text) > _LONGEST_QUESTION or _SENTENCE_END.search(text):
        return None
    if request := _REQUESTING.match(text):
        return text[request.end() :]
    return text if text.rstrip().endswith(("?", "？", "؟")) or _ASKING.match(text) else None


def what_to_forget(text: str) -> list[str]:
    """The subject of each sentence such as "Please forget what I told you about my salary"."""
    return FORGETTING.findall(text)


def opens_as_correction(text: str) -> bool:
    return bool(_CORRECTING.match(text))


def tells_of_change(text: str) -> bool:
    return opens_as_correction(text) or bool(_CHANGING.search(text))


def bare_words(text: str) -> tuple[str, ...]:
    """What is the same in "I like tea in the morning" and "Each morning I really like tea"."""
    every = (stem(word) if word.isalpha() else word for word in _WORD_OR_SIGN.findall(fold(text)))
    found = tuple(term for term in every if term not in LIGHT_TERMS)
    if not found:
        return (text,)
    start = found.index(min(found))  # a phrase may move from the end to the front
    return found[start:] + found[:start]
