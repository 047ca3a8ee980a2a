"""A scripted reader of conversations, and what tests ask about its results."""

import re

from pengenuity.memory.internals import store_of
from pengenuity.memory.recollections import recollect


def finding(text="", quote="", about="user", kind="fact", replaces=()):
    """`replaces` holds words of the numbered lines that are meant."""
    return {"text": text, "quote": quote, "about": about, "kind": kind, "replaces": list(replaces)}


def reader(*findings, answer="Noted."):
    def reply(request):
        if not request.wants("facts"):
            return answer
        lines = re.findall(r"^(\d+)\. (.*)", request.text, re.M)

        def number(words):
            return next(int(number) for number, line in lines if words in line)

        return {"facts": [found | {"replaces": list(map(number, found["replaces"]))} for found in findings]}

    return reply


def shown(memory, task):
    """What a prompt for this task gets."""
    found = recollect(store_of(memory), task, 800)
    return "\n".join(each.text for each in (*found.profile, *found.memories))


def recalled(memory, query):
    return "\n".join(hit.text for hit in memory.recall(query))
