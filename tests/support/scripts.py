"""Scripted models that follow the loop's protocol."""

import re

from .chat_server import call


def solver(*steps, facts=(), tasks=()):
    """Plans `tasks`, extracts `facts`, and otherwise takes the next of `steps`: as many in as there are results."""

    def reply(request):
        if request.wants("tasks"):
            return {"tasks": list(tasks)}
        if request.wants("facts"):
            return {"facts": list(facts)}
        if request.wants("same"):
            return {"same": False}
        done = len(request.results) or request.text.count("Result: ")
        return steps[min(done, len(steps) - 1)]

    return reply


def doubler(request):
    """Solves "Double N" with the tool `double`."""
    number = re.search(r"Double (\d+)$", request["messages"][1]["content"])  # the goal, and not a recalled one
    return solver(call("double", number=int(number[1]) if number else 0), lambda later: later.results[-1])(request)
