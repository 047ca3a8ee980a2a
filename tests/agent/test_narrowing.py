"""What the small local model is allowed to do next. Whether that gives right answers is for the benchmarks."""

import pytest

from pengenuity import Agent
from pengenuity.models.profile import SMALL_LOCAL
from tests.support.clinic import Clinic


@pytest.fixture
def allowed(memory, server, monkeypatch):
    """Runs a goal, always taking the first option, and gives the options of each step."""
    monkeypatch.setattr("pengenuity.models.gateway.profile_of", lambda *_: SMALL_LOCAL)

    def allowed(goal, tools):
        steps = []

        def first_option(request):
            if request.wants("facts"):
                return {"facts": []}
            if not request.schema:
                return "Words."
            forms = [form["properties"] for form in request.schema["anyOf"]]
            steps.append(
                [form["tool"]["const"] if "tool" in form else form["answer"].get("enum", "text") for form in forms]
            )
            form = forms[0]
            if "tool" not in form:
                return {"answer": form["answer"].get("enum", ["Words."])[0]}
            args = {
                name: form["args"]["properties"][name].get("enum", ["Li Wei"])[0] for name in form["args"]["required"]
            }
            return {"tool": form["tool"]["const"], "args": args}

        server.script(first_option)
        return steps, Agent(tools=tools, memory=memory).run(goal).answer

    return allowed


def test_it_must_call_what_the_task_names_and_answer_with_a_value(allowed):
    steps, answer = allowed("Which ward is Li Wei in?", Clinic().tools[:3])
    assert (steps[1:], answer) == ([["get_ward"], [["get_ward: Birch"]]], "Birch")
    assert "text" not in steps[0]


def test_a_search_is_made_once_with_the_tasks_words_and_answered_freely(allowed):
    def search(query: str):
        return f"A long passage about {query} " * 10

    assert allowed("Who built the mill?", [search]) == ([["search"]], "Words.")
