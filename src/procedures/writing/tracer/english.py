"""What the tracer reads in English, to follow a value. In other languages it follows fewer, and a model does more."""

import re

from ....memory.language.words import content_terms, in_words


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])", re.I)


# In goals
RANKING = _any_of(r"\w{2,}est|most|least|next|last|first|top|max|min|maximum|minimum|worst|best|recent")
COMPARISON = _any_of(r"than|or|compare|versus|vs|\w{3,}est|most|least|better|worse|cheaper")
SEVERAL = _any_of(r"and|all|both|list|details?|summar\w+|describe|compare|report|about|overview")
POSITIONS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "last": -1, "final": -1}
YES_OR_NO = re.compile(
    r"(?:^|[.?!] )\W*(?:is|are|was|were|does|do|did|has|have|should|(?:will|can)(?! you))\b|\bwhether\b", re.I
)
FOLLOWS_A_SUBJECT = re.compile(r"['’]s\b|[:,]| (?:is|was|has|needs?|wants?|and|will|came|asked)\b", re.I)
"""A sentence's first word is a value only if it is not the verb of an order."""
UNIT = re.compile(r"[- ](hour|day|week)s?\b", re.I)
CONDITION = _any_of(r"(?<!\bme )(?<!\bcheck )(?<!\bsee )(?<!\bout )(?<!\bknow )if|unless|otherwise|in case|provided")
"""Not the "if" of "tell me if"."""
NEXT_CLAUSE = re.compile(r"(?:[.?!;,]|\b(?:and|then))\s+(?:(?:and|then|please|also)\s+)*(\w+)", re.I)
"""Its first word."""
_ENQUIRY = re.compile(
    r"(?:^|[.?!:,] )\W*(?:please |(?:can|could|would) you (?:please )?)?"
    r"(?:wh\w+|how|tell|show|list|name|give me|get|find|look|describe|explain|summari[sz]e|compare|count|track)\b",
    re.I,
)

# In answers
HEDGE = _any_of("or|either|maybe|perhaps|possibly|one of|could be|might be")
VERDICT = _any_of("yes|no|not|never|none|nothing|cannot|only|still|already|but|too|more|less|over|under|above|below")

# In the names of fields, arguments and tools
STATUS = _any_of("status|state|stage|phase|verdict|decision|result|outcome|approval|review|standing|health")
PAGING = _any_of("limit|k|n|page|size|offset|max|top|depth")
READING_VERB = re.compile(r"^(?:get|find|list|search|read|fetch|look_?up|check|load)_")


def asks_for_information(goal: str) -> bool:
    return bool(_ENQUIRY.search(goal) or YES_OR_NO.search(goal))


def terms(*texts: str) -> set[str]:
    """The stems of the words that say something, in prose or in names."""
    stems = content_terms(re.sub(r"[\W_]+", " ", " ".join(map(in_words, texts))))
    return {"go" if stem == "goe" else stem for stem in stems}  # the stemmer does not connect "goes" with "go"
