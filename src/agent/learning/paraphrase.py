"""Whether a goal in new words asks for what a procedure gives. When in doubt, it does not."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...memory.index.embeddings import Embeddings
from ...memory.language.words import content_words, is_negated, stem, words
from ...models.embeddings import Vector
from .procedure import Procedure
from .sources import Constant, Result, walk
from .values import shape_of, value_spans
from .wording import Wording, branches

_ALIKE = 0.6
_SYNONYM = 0.72  # for the thing that is asked for, related is not enough
_MOST_UNEXPLAINED = 3
_ASKING = """please give tell show get find look up check fetch need want know like let see provide return list kindly
help hi hello thanks thank right now current currently still much many out use work
calculate compute call ask info id"""
_CHANGING = """add book buy cancel change close create delete edit erase forget move notify pay refund remove rename
reorder replace reset save schedule send set ship transfer translate update write"""
_CONTRASTING = re.compile(
    r"\b(first|second|third|last|next|previous|former|old|new|original|other|most|least|more|less|fewer|min\w*mum|"
    r"max\w*mum|min|max|average|half|double|twice|before|after|above|below|over|under|yesterday|tomorrow|and|or|why|"
    r"when|(?!request|interest|test|rest|west|guest|suggest|invest|manifest|forest)\w{2,}est)\b",
    re.I,
)
_TENSES = re.compile(r"^\W*(?:\w+ ){0,3}?(was|were|will)\b")  # as the question's own verb
_ASKING_TERMS, _CHANGING_TERMS = (frozenset(map(stem, text.split())) for text in (_ASKING, _CHANGING))


@dataclass(frozen=True)
class Paraphrase:
    values: list[str] | None
    """None where their shapes do not tell which value fills which slot."""
    closeness: float
    is_clear: bool
    """Every word of it is one that the procedure is known by."""
    is_doubtful: bool
    """A word of it fits another tool or field better, or it changes the tense, or leaves out a word that may matter."""


class Paraphrases:
    def __init__(self, embeddings: Embeddings, tools: Mapping[str, str]) -> None:
        self._embeddings = embeddings
        self._tools = tools
        self._vectors: dict[str, Vector] = {}

    def compare(self, goal: str, procedure: Procedure, wordings: Sequence[Wording]) -> Paraphrase | None:
        spans = value_spans(goal)
        values = _fill(goal, spans, wordings)
        rest = Wording.of(goal, values or [span[0] for span in spans]).text
        own = self._own_words(procedure, wordings)
        asked = _telling(rest)
        if branches(rest) or not any(_same_intent(rest, wording.text) for wording in wordings):
            return None
        if any(_differs_by_a_word(asked, _telling(wording.text), own) for wording in wordings):
            return None
        rivals = self._rival_words(procedure) - own
        self._learn({*asked, *own, *rivals})
        is_reordered = any(_stems(asked) == _stems(_telling(wording.text)) for wording in wordings)
        focus = 1 if is_reordered else self._focus(asked, procedure)
        fit = {word: self._likeness(word, own) for word in asked}
        unexplained = [word for word in asked if fit[word] < _ALIKE]
        if not asked or focus < _SYNONYM or len(unexplained) > _MOST_UNEXPLAINED:
            return None
        if not any(self._takes_the_same_turns(rest, wording.text, procedure) for wording in wordings):
            return None
        has_rival = any(self._likeness(word, rivals) > max(fit[word], _ALIKE) for word in asked)
        has_shifted = all(_shifts(rest, wording.text, procedure) for wording in wordings)
        is_clear = min(fit.values()) == 1 and not has_shifted
        return Paraphrase(values, focus + sum(fit.values()) / len(fit), is_clear, has_rival or has_shifted)

    def _takes_the_same_turns(self, goal: str, known: str, procedure: Procedure) -> bool:
        """A word that chooses among ways must be there, and as often: "the manager's manager" is another person."""
        choosing, asked = _stems(_telling(" ".join(_choices(procedure)))), _told(goal)
        turns = Counter(word for word in _told(known) if stem(word) in choosing)
        self._learn({*turns, *asked})
        return all(
            sum(self._likeness(other, [word]) >= _SYNONYM for other in asked) == times for word, times in turns.items()
        )

    def _own_words(self, procedure: Procedure, wordings: Sequence[Wording]) -> set[str]:
        keys = _keys(procedure.sources())
        calls = [f"{step.tool} {' '.join(step.args)}" for step in procedure.steps]
        unused = _telling(" ".join(field for step in procedure.steps for field in step.fields if field not in keys))
        described = _telling(self._tools.get(procedure.steps[-1].tool, "").partition("\n")[0]) - unused
        return _telling(" ".join([*keys, *calls, *(wording.text for wording in wordings)])) | described

    def _rival_words(self, procedure: Procedure) -> set[str]:
        """What else could be asked for: the other fields of its results, and the other tools."""
        fields = [field for step in procedure.steps for field in step.fields]
        return _telling(" ".join([*fields, *list(self._tools)[:200]]))

    def _focus(self, asked: set[str], procedure: Procedure) -> float:
        """How well the goal names the thing that the procedure ends with."""
        last = procedure.steps[-1]
        keys = _keys((procedure.answer or ())[:1])
        if keys and (named := _telling(keys[-1])):
            self._learn(named)
            return min(self._likeness(word, asked) for word in named)
        earlier = " ".join(f"{step.tool} {' '.join(step.fields)}" for step in procedure.steps[:-1])
        given = _telling(f"{earlier} {' '.join(last.args)}") - _telling(last.tool)
        said = " ".join(wording.text for wording in procedure.wordings if wording.confirmed)
        named = _telling(f"{last.tool} {said}") - given
        return max((self._likeness(word, asked) for word in named), default=0)

    def _likeness(self, word: str, others: Iterable[str]) -> float:
        if stem(word) in map(stem, others := list(others)):
            return 1
        known = [self._vectors[other] for other in others if other in self._vectors]
        return min(0.99, float((np.stack(known) @ self._vectors[word]).max())) if known and word in self._vectors else 0

    def _learn(self, wanted: set[str]) -> None:
        new = sorted(wanted - self._vectors.keys())
        embedded = zip(new, self._embeddings.embed(new), strict=True)
        self._vectors |= {word: chunks[0] for word, chunks in embedded if chunks is not None}


def _telling(text: str) -> set[str]:
    return set(_told(text))


def _told(text: str) -> list[str]:
    """The words that say what is wanted, and not merely that something is."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", re.sub(r"\b(\w)-(?=\w)", r"\1", text))
    return [word for word in content_words(spaced) if stem(word) not in _ASKING_TERMS]


def _stems(found: Iterable[str]) -> set[str]:
    return set(map(stem, found))


def _keys(sources: Iterable[object]) -> list[str]:
    return [way for source in sources if isinstance(source, Result) for way in source.path if isinstance(way, str)]


def _choices(procedure: Procedure) -> Iterator[str]:
    """What settles which of several like things the procedure ends with."""
    *earlier, last = procedure.steps
    path = _keys((procedure.answer or ())[:1])
    yield from path[:-1]
    yield from (s.value for s in procedure.sources() if isinstance(s, Constant) and isinstance(s.value, str))
    if any(step.tool == last.tool or set(path[-1:]) & set(step.fields) for step in earlier):
        yield from _keys(source for step in procedure.steps for origin in step.args.values() for source in walk(origin))


def _shifts(goal: str, known: str, procedure: Procedure) -> bool:
    """Whether the tense has changed, or the goal is `known` less a word that is not just a thing on the way."""
    asked, said = _stems(_telling(goal)), _stems(_telling(known))
    on_the_way = _telling(" ".join(word for step in procedure.steps for word in (step.tool, *step.args, *step.fields)))
    is_cut = asked < said and bool(said - asked - _stems(on_the_way))
    return is_cut or _TENSES.findall(goal.lower()) != _TENSES.findall(known.lower())


def _same_intent(goal: str, known: str) -> bool:
    def marks(text: str) -> object:
        openers = (words(sentence.strip().removeprefix("Please "))[:1] for sentence in re.split(r"[.?!:]", text))
        changes = {stem(word) for opener in openers for word in opener} & _CHANGING_TERMS
        return is_negated(text), changes, {word.lower() for word in _CONTRASTING.findall(text)}

    return marks(goal) == marks(known)


def _differs_by_a_word(asked: set[str], known: set[str], own: set[str]) -> bool:
    """Embeddings put opposites close together, so a lone new word among the same words is taken to matter."""
    return len(_stems(asked) - _stems(own)) == 1 and len(_stems(asked) ^ _stems(known)) <= 2


def _fill(goal: str, spans: Sequence[re.Match[str]], wordings: Sequence[Wording]) -> list[str] | None:
    """Each slot's value, by its shape or else by the word before it. Every value in the goal must find a slot."""
    for wording in wordings:
        free = [span for span in spans if span[0].casefold() not in wording.text.casefold().split()]
        values = []
        for slot, example in enumerate(wording.example):
            fitting = [span for span in free if shape_of(span[0]) == shape_of(example) and wording.fits(slot, span[0])]
            if len({span[0] for span in fitting}) > 1:
                lead = _last_word(_before(wording, slot))
                fitting = [span for span in fitting if lead and _last_word(goal[: span.start()]) == lead]
            values += list({span[0] for span in fitting})[:2]
        if len(values) == len(wording.example) and set(values) == {span[0] for span in free}:
            return values
    return None


def _before(wording: Wording, slot: int) -> str:
    place = wording.parts.index(slot)
    return str(wording.parts[place - 1]) if place else ""


def _last_word(text: str) -> list[str]:
    return words(text)[-1:]
