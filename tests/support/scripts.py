"""Scripted models that follow the loop's protocol."""

import json
import re

from .chat_server import Reply, call


def solver(*steps, facts=(), tasks=()):
    """Plans `tasks`, extracts `facts`, and otherwise takes the next of `steps`: as many in as there are results."""

    def reply(request):
        if request.wants("tasks"):
            return {"tasks": list(tasks)}
        if request.wants("facts"):
            return {"facts": list(facts)}
        done = len(request.results) or request.text.count("Result: ")
        step = steps[min(done, len(steps) - 1)]
        return f"{step}<keep/>" if facts and isinstance(step, str) and "<keep/>" in request.text else step

    return reply


def in_order(*moves):
    """Takes the next of `moves` at each turn, whatever came back, and finds nothing to learn."""
    left = list(moves)
    return lambda request: left.pop(0) if request.tools else solver("")


def together(*calls):
    """One reply with several calls, each a name and its arguments."""
    return Reply(calls=[(name, json.dumps(args)) for name, args in calls])


def doubler(request):
    """Solves "Double N" with the tool `double`."""
    number = re.search(r"Double (\d+)$", request["messages"][1]["content"])  # the goal, and not a recalled one
    return solver(call("double", number=int(number[1]) if number else 0), lambda later: later.results[-1])(request)
