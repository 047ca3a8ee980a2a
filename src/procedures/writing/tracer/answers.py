"""A run's answer as an expression, where no judgment went into it."""

import json
import re
from contextlib import suppress

from ...store.recording import Recording
from . import english
from .goal_values import CODE, NAME, NUMBER, GoalValues
from .plan import Code, names_in
from .results import Results, nodes
from .texts import echoes_a_parameter, template

_LONGEST_TEMPLATE = 600
_WORDS_AROUND_CANDIDATES = 2


def answer_code(recording: Recording, goal: GoalValues, results: Results) -> Code | None:
    """None where a model has to word it."""
    answer = recording.answer.strip()
    if _could_be_a_count(answer, results):
        return None
    if choice := _whole(answer, results):
        return (choice,)
    if len(answer) > _LONGEST_TEMPLATE or english.YES_OR_NO.search(goal.fixed_words):
        return None
    text = template(answer, "", goal, results)
    told = [hole for hole in text.holes if names_in((hole,)) & (results.whole.keys() | results.parts.keys())]
    if english.VERDICT.search(text.rest) or re.search(rf"{CODE}|{NAME}|n['’]t\b", _beyond_the_goal(text.rest, goal)):
        return None
    if echoes_a_parameter(text.rest, goal):
        return None
    calls = [name for call in recording.calls for name in (call.tool, *call.args)]
    own_terms = english.terms(text.rest) - english.terms(goal.fixed_words, *calls, *results.fields)
    compares = len(recording.calls) > 1 and english.COMPARISON.search(text.rest)
    return text.code if told and not (own_terms or compares) else None


def lists_candidates(recording: Recording) -> bool:
    """Whether the answer offers several of the results' values, and leaves open which is right."""
    answer, places = recording.answer.strip(), (place for call in recording.calls for place in nodes(call.result))
    leaves = {str(part): path for path, part in places if isinstance(part, str | int)}
    told = [leaf for leaf in leaves if len(leaf) > 2 and leaf in answer and leaf not in recording.goal]
    if len(told) < 2 or answer in leaves or recording.side_effects:
        return False
    rest = re.sub("|".join(map(re.escape, sorted(told, key=len, reverse=True))), " ", answer)
    if english.HEDGE.search(rest):
        return len(english.terms(rest)) <= _WORDS_AROUND_CANDIDATES
    are_items = any(isinstance(key, int) for leaf in told for key in leaves[leaf])
    return not (english.terms(rest) or are_items or recording.is_taught or english.SEVERAL.search(recording.goal))


def _whole(answer: str, results: Results) -> tuple[str, ...]:
    if answer[:1] in "[{" or answer in ("true", "false"):
        with suppress(ValueError, RecursionError):
            value = json.loads(answer)
            if json.dumps(value, ensure_ascii=False) == answer and (choice := results.sources(value)):
                return choice
    return results.sources(answer)


def _could_be_a_count(answer: str, results: Results) -> bool:
    lengths = {len(part) for _, part in nodes(results.whole) if isinstance(part, list)}
    return any(number in map(str, lengths) for number in re.findall(NUMBER, answer))


def _beyond_the_goal(words: str, goal: GoalValues) -> str:
    fixed = set(re.findall(r"[\w-]+", goal.fixed_words))
    return re.sub(r"[\w-]+", lambda word: "a" if word[0] in fixed else word[0], words)
