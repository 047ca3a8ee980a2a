import re

import pytest

from tests.support.people import recalled

ABOUT_IDA = ["Ida runs the bakery.", "Ida plays chess.", "Ida has a beagle.", "Ida speaks Czech."]


@pytest.fixture
def reflect(memory, server):
    """The model calls all that it is shown the same."""

    def reflect(summary="", merges=False):
        def reply(request):
            if request.wants("groups"):
                return {"groups": [list(map(int, re.findall(r"^(\d+)\. ", request.text, re.M)))] if merges else []}
            return {"summary": summary} if request.wants("summary") else "A pattern."

        server.script(reply)
        return memory.reflect("scripted")

    return reflect


def test_paraphrases_merge_and_stay_apart_once_restored(memory, reflect):
    first, second = memory.remember_many(
        {"text": t} for t in ["The shop shuts on Sundays", "On Sundays the shop is shut"]
    )
    assert [(merge.kept, merge.merged) for merge in reflect(merges=True).merged] == [(first.id, [second.id])]
    memory.restore(second.id)
    memory.remember("The shop shuts on Sundays, always")
    assert all(second.id not in merge.merged for merge in reflect(merges=True).merged)


@pytest.mark.parametrize("other", ["The shop shuts at 7", "The shop never shuts at 6"])
def test_other_figures_or_a_negation_never_merge(memory, reflect, other):
    memory.remember_many([{"text": "The shop shuts at 6"}, {"text": other}])
    assert reflect(merges=True).merged == []


def test_a_summary_names_its_sources_and_goes_with_any_of_them(memory, server, reflect):
    facts = memory.remember_many({"text": text} for text in ABOUT_IDA)
    [summary] = reflect("Ida is a baker with a beagle.").summaries
    assert {link.memory.id for link in memory.why(summary.id).links if link.type == "evidence"} == {f.id for f in facts}
    before = server.count
    assert (reflect("Again.").summaries, server.count) == ([], before)
    memory.forget(facts[2].id)
    assert "beagle" not in recalled(memory, "Ida beagle")
    memory.restore(facts[2].id)
    assert len(reflect("Ida bakes, and has a beagle.").summaries) == 1
    memory.forget(facts[2].id, purge=True)
    assert memory.get(summary.id) is None


def test_a_summary_with_an_invented_figure_is_dropped(memory, reflect):
    memory.remember_many({"text": text} for text in ABOUT_IDA)
    assert reflect("Ida is a baker of 47.").summaries == []
