"""What format 2 trusted, as release 0.1.0 stored it in SQLite, in PostgreSQL and in an export."""

import shutil
from pathlib import Path

import pytest

from pengenuity import Agent, Memory
from pengenuity.memory.internals import store_of
from pengenuity.procedures.store.library import Library
from pengenuity.procedures.store.overview import list_procedures
from pengenuity.procedures.store.savings import savings
from pengenuity.procedures.trust.decisions import roll_back
from tests.support.services import new_database

STORED = Path(__file__).parents[1] / "fixtures/format_2_traced"
TRUST = {
    "remind": "trusted",  # a person wrote it
    "holder": "retired",
    "greet_member": "draft",  # taught
    "thank_member": "trusted",  # taught and approved
    "fine_member_euros": "draft",  # traced from a run that passed its check and was rated good
    "nudge_loan": "trusted",  # traced and approved
}


def opened(kind):
    if kind == "sqlite":
        return Memory(shutil.copytree(STORED, "old"), embeddings="none")
    if kind == "export":
        memory = Memory(embeddings="none")
        memory.import_(STORED / "export.jsonl", trust=True)
        return memory
    import psycopg

    with psycopg.connect(url := new_database()) as connection:
        connection.execute((STORED / "postgres.sql").read_text(encoding="utf-8"))
    return Memory(embeddings="none", database_url=url)


@pytest.mark.parametrize("kind", ["sqlite", "export", pytest.param("postgres", marks=pytest.mark.services)])
def test_a_traced_change_that_no_person_approved_becomes_a_draft(kind, brain, lending, caplog):
    brain.verdict = {"go": False}
    with opened(kind) as memory:
        library, agent = Library(store_of(memory)), Agent(tools=lending.tools, memory=memory)
        views = {view.name: view for view in list_procedures(library)}
        assert {name: view.trust for name, view in views.items()} == TRUST
        told = [record.getMessage() for record in caplog.records if "--approve" in record.getMessage()]
        assert [name for name in TRUST if any(name in line for line in told)] == ["greet_member", "fine_member_euros"]
        fine = views["fine_member_euros"]
        assert (fine.attempts, fine.tokens_saved, savings(library.store).total.tokens_saved) == (1, 1330, 1330)

        roll_back(library, "remind")
        for goal in (
            "Fine member M-2 900 euros",
            "Greet member M-3",
            "Thank member M-4",
            "Chase loan L-8 if it is late",
        ):
            agent.run(goal)
        assert lending.effects == [("send_note", "M-4"), ("send_note", "M-801")]
        agent.approve_procedure(fine.id)
        assert agent.run("Fine member M-2 9 euros").usage.model_calls == 0
