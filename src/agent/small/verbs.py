"""Which tools a command's verb stands for. These are word lists, since the model takes any text for a command."""

import re
from collections.abc import Collection, Iterable

from ...memory.language.words import content_terms, stem, terms, words
from ...models.request import Action

MESSAGING = frozenset(["send", "tell", "text", "message", "email", "mail", "notify", "remind", "ask", "inform", "ping"])
_MAKING = "add put create make book schedule reserve save store log record note write insert append"
_SETTING = "set change update turn switch put make mark move reschedule rename edit adjust dim raise lower replace"
_FAMILIES = (
    MESSAGING,
    *map(str.split, [_MAKING, _SETTING, "remove delete cancel drop erase discard take cross scratch"]),
    *map(str.split, ["order buy purchase reorder", "pay transfer", "complete finish mark tick", "run execute"]),
)
_LOOKING = frozenset(["get", "list", "count", "find", "search", "look", "lookup", "read", "fetch", "show", "is", "has"])
ASKING = _LOOKING | {"check", "see", "compare", "give", "explain", "describe", "calculate", "work", "track", "verify"}
CHANGING = frozenset(verb for family in _FAMILIES for verb in family)
COMPOSING = frozenset(["write", "make", "create", "take", "put", "turn", "change", "replace", "note"])
"""With no tool that fits, these may well ask for a text."""
_OPPOSITES = ({"on", "off"}, {"in", "out"}, {"up", "down"})


def name_words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def name_terms(name: str) -> set[str]:
    return set(content_terms(" ".join(name_words(name))))


def topic(tool: Action) -> set[str]:
    """What a tool says that it is about."""
    return name_terms(tool.name) | set(content_terms(tool.description.replace("_", " ")))


def verbs_of(tool: Action) -> set[str]:
    """The first word of its name and of its description. A later one is as often a noun."""
    return {stem(word) for word in [*name_words(tool.name)[:1], *words(tool.description)[:1]]}


def is_named_as_look_up(tool: Action) -> bool:
    first, *rest = name_words(tool.name) or [""]
    return (
        first in _LOOKING and not {"and", "or"}.intersection(rest) and not CHANGING & set(words(tool.description)[:1])
    )


def is_verb(word: str, changers: Iterable[Action]) -> bool:
    """Whether `word` can begin a command. An inflected verb cannot: "Booked a table" is news."""
    is_plain = not re.search(r"(?<!e)ed$|\w{3}ing$|[^su]s$", word)
    return word in CHANGING or (is_plain and word not in ASKING and any(stem(word) in verbs_of(t) for t in changers))


def names_object(tool: Action, verb: str, text: str) -> bool:
    """Whether `text` names the kind of thing that `tool` acts on. A message's verb says that by itself."""
    nouns = topic(tool).union(*map(name_terms, tool.parameters.get("properties", ()))) - verbs_of(tool) - {stem(verb)}
    return bool(nouns.intersection(content_terms(text)) or (verb in MESSAGING and _stems(MESSAGING) & verbs_of(tool)))


def tools_for(verb: str, command: str, changers: Iterable[Action]) -> list[Action]:
    """Those that do what the verb says, and fit the command's other words best."""
    said = set(terms(command))
    if verb in ("take", "cross") and not said & {"off", "out"}:
        return []
    kin = _stems([verb, *(other for family in _FAMILIES if verb in family for other in family)])
    kin = _stems([verb]) if words(command)[:2] == ["remind", "me"] else kin
    if verb in ("write", "make", "create"):  # as often a poem as a record
        changers = [tool for tool in changers if names_object(tool, verb, command)]

    def fit(tool: Action) -> tuple[bool, int, int]:
        named = set(map(stem, name_words(tool.name)))
        return names_object(tool, verb, command), len(said & named), len(said & topic(tool))

    fitting = [tool for tool in changers if _does(tool, verb, kin) and not _is_opposite(tool, said)]
    best = max(map(fit, fitting), default=None)
    return [tool for tool in fitting if fit(tool) == best]


def _does(tool: Action, verb: str, kin: set[str]) -> bool:
    """To remind is also to add a reminder, but never to delete one."""
    makes_it = stem(verb) in name_terms(tool.name) and verbs_of(tool) & _stems([*_MAKING.split(), "set", "place"])
    return bool(kin & verbs_of(tool) or makes_it)


def _is_opposite(tool: Action, said: set[str]) -> bool:
    named = set(name_words(tool.name))
    return any(pair & named and pair & said and not pair & named & said for pair in _OPPOSITES)


def _stems(verbs: Collection[str]) -> set[str]:
    return set(map(stem, verbs))
