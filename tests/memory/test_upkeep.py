import json
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pengenuity import Agent, InputError, Memory
from pengenuity.memory.actions import Figures
from pengenuity.memory.internals import store_of
from tests.support.chat_server import call
from tests.support.embeddings import WordEmbeddings
from tests.support.scripts import solver


def reopened():
    return Memory(embeddings=WordEmbeddings())


@pytest.mark.parametrize(("curve", "left"), [("exponential", 0.5), ("power", 31**-0.3), ("linear", 2 / 3)])
def test_forgetting_curves(configure, days, curve, left):
    configure(forgetting={"curve": curve})
    with reopened() as memory:
        record, slow = memory.remember("fading"), memory.remember("lasting")
        memory.update(slow.id, decay_rate=0)
        days(30)
        assert memory.why(record.id).priority.score == pytest.approx(0.35 * left)
        assert memory.why(slow.id).priority.parts["recency"] == 1


def test_cleanup_archives_then_deletes_and_a_dry_run_tells_exactly_what(memory, days):
    idle, used, pinned = (memory.remember(text) for text in ("idle walrus", "busy otter", "pinned seal"))
    explicit = memory.remember("Remember this: the gate sticks")
    memory.update(pinned.id, pinned=True)
    for _ in range(10):
        days(10)
        memory.recall("busy otter", k=1)
    planned = memory.cleanup(dry_run=True)
    assert memory.get(idle.id).status == "active"
    assert memory.cleanup() == planned
    assert [(removal.id, removal.action) for removal in planned] == [(idle.id, "archive")]
    assert memory.restore(idle.id).status == "active"
    assert memory.cleanup() == []
    memory.archive(idle.id)
    days(31)
    memory.cleanup()
    assert {record.id for record in store_of(memory).find()} == {used.id, pinned.id, explicit.id}
    assert memory.get(used.id).layer == "long"


def test_over_the_cap_a_used_memory_outlasts_newer_unused_ones(configure, days):
    configure(retention={"max_entries": 2})
    with reopened() as memory:
        used = memory.remember("busy otter")
        memory.recall("otter")
        days(30)
        memory.remember_many([{"text": "new walrus"}, {"text": "new seal"}])
        days(2)
        assert len(memory.cleanup()) == 1
        assert memory.get(used.id).status == "active"


def test_working_memory_is_small_and_brief(configure, days):
    configure(layers={"working_capacity": 2})
    with reopened() as memory:
        vital, idle = (
            memory.remember("vital", layer="working", importance=0.9),
            memory.remember("idle", layer="working"),
        )
        kept, _ = memory.remember("kept", layer="working"), memory.remember("brief", layer="working")
        assert (memory.get(vital.id).layer, memory.get(idle.id).status) == ("short", "archived")
        assert memory.promote(kept.id).layer == "short"
        days(1)
        assert {hit.text for hit in memory.recall("vital idle kept brief")} == {"vital", "kept"}


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        ("The van is blue.", "the van  is BLUE", True),
        ("Ann doesn't eat fish", "Note: Ann does not eat fish!", True),
        ("Ann has a van", "Ann  has  a  van", True),
        ("The fee is 15 euros", "The fee is 1.5 euros", False),
        ("It is 5 degrees", "It is -5 degrees", False),
        ("It costs $5", "It costs €5", False),
        ("Ann owes Bob", "Bob owes Ann", False),
        ("Meet at gate A today", "Meet at gate today", False),
        ("The van is insured", "The van is not insured", False),
        ("Use C++", "Use C", False),
        ("Due on 2024-03-01", "Due on 2024-01-03", False),
    ],
)
def test_only_true_duplicates_merge(memory, first, second, merged):
    memory.remember_many([{"text": first}, {"text": second}])
    assert bool(memory.dedupe()) == merged
    assert memory.stats().active == 2 - merged


def test_a_merge_keeps_tags_and_links_and_can_be_undone(memory):
    kept, copy, other = (
        memory.remember("Van is blue", tags=["a"]),
        memory.remember("van is blue", tags=["b"]),
        memory.remember("Keys"),
    )
    memory.link(copy.id, other.id)
    memory.dedupe()
    assert memory.get(kept.id).tags == ["a", "b"]
    assert other.id in {neighbour.memory.id for neighbour in memory.neighbours(kept.id)}
    memory.restore(copy.id)
    assert (memory.get(kept.id).tags, memory.dedupe(), memory.stats().active) == (["a"], [], 3)


def test_reflect_finds_a_pattern_once(memory):
    evidence = [
        memory.episodic.remember(f"Deploy failed: database migration timed out on {day}").id
        for day in ("Monday", "Tuesday", "Friday")
    ]
    memory.remember("Lunch was soup")
    [pattern] = memory.reflect().patterns
    assert (pattern.kind, pattern.details["evidence"]) == ("strategic", evidence)
    assert "migration" in pattern.text
    assert (memory.reflect().read, memory.stats().kinds["strategic"]) == (0, 1)


def test_purge_leaves_no_byte_of_a_text_or_of_what_came_from_it(memory, server):
    secret = "zebrafish quartz passphrase"
    server.script(solver(call("vault"), f"It is {secret}.", facts=["The vault holds zebrafish quartz"]))

    def vault():
        return secret

    result = Agent(tools=[vault], memory=memory).run("Open the vault")
    fact = memory.semantic.recall("vault")[0]
    memory.forget(fact.sources[0].episode, purge=True)
    memory.forget(memory.remember(secret).id, purge=True)
    assert memory.get(fact.id) is None
    assert Agent(memory=memory).resume(result.run_id).answer == "It is [erased]."
    assert [
        path.name for path in Path("agent_data").rglob("*") if path.is_file() and b"zebrafish" in path.read_bytes()
    ] == []


def test_beliefs_move_recall_and_evidence_moves_beliefs(configure, cli):
    beliefs = [
        {
            "name": "firm",
            "statement": "Trains are reliable",
            "stability": 0.9,
            "activation": ["train"],
            "favour": ["sleeper"],
        },
        {
            "name": "loose",
            "statement": "Trains are reliable",
            "stability": 0.1,
            "activation": ["train"],
            "hide": ["rumour"],
        },
    ]
    configure(beliefs=beliefs)
    with reopened() as memory:
        memory.remember_many([{"text": "A sleeper goes north"}, {"text": "The train goes north", "tags": ["rumour"]}])
        doubt = memory.remember("The train was not reliable")
        hits = {hit.text: hit.reasons for hit in memory.recall("train north")}
    assert "raised by the belief 'firm'" in hits["A sleeper goes north"]
    assert "The train goes north" not in hits
    firm, loose = doubt.resonance
    assert (firm.state, loose.influence < firm.influence < 0) == ("conflicting", True)


def test_notes_follow_their_files(cli, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    Path("memory").mkdir()
    Path("MEMORY.md").write_bytes("# Café\r\n- Opens at nine\r\n- Closed on Sunday\r\n".encode("utf-16"))
    Path("memory/van.md").write_text("The van is blue.\n")
    assert cli.json("sync")["notes"] == {"files": 2, "added": 3, "removed": 0}
    Path("MEMORY.md").write_text("# Café\n- Opens at ten\n- Closed on Sunday\n")
    Path("memory/van.md").unlink()
    assert cli.json("sync")["notes"] == {"files": 1, "added": 1, "removed": 2}
    with Memory() as memory:
        [hit] = memory.recall("opens van")
        with pytest.raises(InputError, match="Edit it there"):
            memory.update(hit.id, text="Opens at two")


def test_export_then_import_is_the_identity(tmp_path_factory):
    plain = st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
        st.lists,
    )
    item = st.fixed_dictionaries(
        {"text": st.text(min_size=1).filter(str.strip), "metadata": st.dictionaries(st.text(), plain, max_size=2)},
        optional={
            "tags": st.lists(st.text(min_size=1)),
            "kind": st.sampled_from(["episodic", "strategic"]),
            "at": st.datetimes(),
        },
    )
    with Memory(embeddings="none") as store:

        @given(st.lists(item, max_size=4))
        def check(items):
            first, second = store.in_namespace("first"), store.in_namespace("second")
            first.forget_all(), second.forget_all()
            first.remember_many(items)
            first.export("out.jsonl")
            assert (second.import_("out.jsonl").added, second.import_("out.jsonl").added) == (len(items), 0)
            assert store_of(second).find() == store_of(first).find()

        check()


def test_plain_files_import_once(memory):
    Path("a.csv").write_text(
        'Notes\n\n Text ;Tags;Importance;Ticket\n"Pump; serviced";ops, pump;0,8;12\n', encoding="utf-16"
    )
    assert (memory.import_("a.csv").added, memory.import_("a.csv").added) == (1, 0)
    [hit] = memory.recall("pump")
    assert (hit.text, hit.tags, hit.importance, hit.metadata) == (
        "Pump; serviced",
        ["ops", "pump"],
        0.8,
        {"Ticket": "12"},
    )


@pytest.mark.parametrize("line", ['{"text": "b", "importance": 7}', '{"text": "b"', "[1]", '{"title": "no text"}'])
def test_a_broken_line_is_named_and_nothing_is_imported(memory, line):
    Path("in.jsonl").write_text(json.dumps({"text": "a"}) + f"\n{line}\n")
    with pytest.raises(InputError, match=r"in\.jsonl, line 2"):
        memory.import_("in.jsonl")
    assert memory.stats().active == 0


def test_a_backup_opens_as_a_store(memory):
    memory.remember("kept in the copy")
    memory.backup("copy/memory.db")
    with closing(sqlite3.connect("copy/memory.db")) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    with Memory("copy", embeddings=WordEmbeddings()) as restored:
        assert restored.recall("copy")[0].text == "kept in the copy"


@given(st.lists(st.floats(0, 1), min_size=1), st.integers(0, 10))
def test_merged_figures_are_those_of_all_rewards(rewards, cut):
    parts = (sum((Figures(1, 1, r, 0, r, r) for r in part), Figures()) for part in (rewards[:cut], rewards[cut:]))
    figures, mean = sum(parts, Figures()), sum(rewards) / len(rewards)
    assert (figures.count, figures.best, figures.worst) == (len(rewards), max(rewards), min(rewards))
    assert math.isclose(figures.variance, sum((r - mean) ** 2 for r in rewards) / len(rewards), abs_tol=1e-9)


def test_a_memory_that_recall_keeps_returning_does_not_fade(days, memory):
    ids = {memory.remember(f"the pump in hall {hall} leaks").id for hall in "ABCDEF"}
    unrelated = memory.remember("lunch is at noon").id
    for _ in range(4):
        days(30)
        memory.recall("pump leaks")
    assert [removal.id for removal in memory.cleanup()] == [unrelated]
    assert sum(memory.get(id).uses for id in ids) == 3 * 4


@pytest.mark.parametrize("at", ["45366", "2024", 20240315, "5/3/2024"])
def test_a_time_that_could_be_misread_is_refused(memory, at):
    with pytest.raises(InputError, match=r"must be a date|could be"):
        memory.remember("The boiler was fixed", at=at)
    assert memory.remember("The boiler was fixed", at=1_710_460_800).at.date().isoformat() == "2024-03-15"


def test_cleanup_leaves_an_entity_while_memories_link_to_it_or_mention_it(memory, days):
    linked, mentioned, alone = (memory.entity(name) for name in ("Orvik", "Halden Foods", "Norvik"))
    days(200)
    memory.link(memory.remember("The pump was serviced").id, linked.id)
    memory.remember("Bo works at Halden Foods")
    assert [removal.id for removal in memory.cleanup()] == [alone.id]
    assert memory.get(mentioned.id).status == "active"


@pytest.mark.parametrize("rule", [{"min_score": 0.9}, {"max_age_days": 0}, {"max_entries": 1}])
def test_cleanup_does_not_list_what_was_just_restored(configure, days, rule):
    configure(retention=rule)
    with reopened() as memory:
        memory.remember("Pinned down", explicit=True)
        note = memory.remember("The boiler is old")
        days(1)
        assert [removal.id for removal in memory.cleanup()] == [note.id]
        memory.restore(note.id)
        assert memory.cleanup(dry_run=True) == []
        days(31)
        assert [removal.id for removal in memory.cleanup(dry_run=True)] == [note.id]


@pytest.mark.parametrize("span", [999_999, 1e30])
def test_a_retention_may_outlast_the_calendar(configure, days, span):
    configure(retention=dict.fromkeys(("archive_days", "log_days", "max_age_days"), span), layers={"stable_days": span})
    with reopened() as memory:
        memory.archive(memory.remember("The boiler is old").id)
        days(5000)
        assert memory.cleanup() == []


@pytest.mark.parametrize("typed", ["#home", "HOME", "home, Küche", "#KÜCHE #home", "home,", ["#Home", "küche"]])
def test_tags_are_found_as_people_type_them(memory, typed):
    note = memory.remember("The tap drips", tags=["Home", "#küche"])
    memory.remember("The tap at work drips", tags=["work", "C#"])
    assert [hit.id for hit in memory.recall("tap", tags=typed)] == [note.id]
    assert (len(memory.recall("", any_tags="c#, home")), memory.recall("tap", tags="c")) == (2, [])
    assert memory.get(note.id).tags == ["Home", "#küche"]


def test_the_tags_of_an_older_store_are_found_in_any_case(server):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/format_2", "old")
    with closing(sqlite3.connect("old/memory.db")) as connection, connection:
        for tag in ("#Home", "home", "A, B"):
            connection.execute(
                "INSERT INTO tags SELECT namespace, ?, key FROM records WHERE text = 'Ann moved to Rome'", [tag]
            )
    with Memory(folder, embeddings=WordEmbeddings()) as memory:
        assert [hit.text for hit in memory.recall("", tags="HOME, b")] == ["Ann moved to Rome"]
