"""A purge follows where a memory came from and went, and not its words."""

from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pengenuity import Agent, AgentTool, Memory
from pengenuity.integrations import memory_tools
from tests.support.chat_server import call
from tests.support.people import finding, reader
from tests.support.scripts import in_order
from tests.support.services import new_database

ADDRESS = "ines.k77@example.org"
LET_IN = '''
def let_in(flat: str):
    """Examples:
        Let the guest into flat [F1](flat)
    """
    code = get_code(flat=flat)
    unlock(flat=flat)
    return send(text=code)
'''
CHECK = '''
def check():
    """Asks the oracle.

    Examples:
        Check it
    """
    zebra = look_up()
    return zebra
'''


def exported(memory):
    memory.export("all.jsonl")
    return Path("all.jsonl").read_text()


def look_up(result):
    return AgentTool("look_up", lambda q="": result, "Looks something up.", read_only=True)


def outcomes(gone):
    return {(item.kind, item.outcome, item.text) for item in gone.items}


@pytest.mark.parametrize("note", ["test", "I drink coffee", "Ann's blood test is on Monday", "Lunch is 1500"])
def test_what_a_user_said_independently_stays_whole(memory, server, note):
    id, said = memory.remember(note).id, f"Bo says: {note}, so book a room"
    memory.learn([("user", said), ("assistant", f"Right, {note}.")])
    server.script(in_order(call("look_up", q=note), f"Booked, as {note}."))
    agent = Agent(tools=[look_up(f"Free, since {note}")], memory=memory)
    run = agent.run(said).run_id
    memory.forget(id, purge=True)
    assert agent.resume(run).answer == f"Booked, as {note}."
    assert "[erased]" not in exported(memory).replace('"text": "[erased]"', "")  # but for the note, as it was recalled


def test_a_memory_that_says_the_same_is_kept_and_named(memory):
    pinned = memory.update(memory.remember(f"Invoices go to {ADDRESS}").id, pinned=True)
    gone = memory.forget(memory.remember(f"Ines is at {ADDRESS}").id, purge=True)
    assert (("memory", "kept", pinned.text) in outcomes(gone), memory.get(pinned.id).text) == (True, pinned.text)


def test_a_plain_value_goes_from_the_runs_that_had_it_from_the_memory(memory, server):
    server.script(
        in_order(call("look_up"), "The stock has warfarin.", call("look_up", q="warfarin"), "It is warfarin.")
    )
    agent = Agent(tools=[look_up("warfarin: 12")], memory=memory)
    before = agent.run("List the stock").run_id
    fact = memory.remember("Ann takes warfarin", details={"subject": "Ann", "relation": "takes", "object": "warfarin"})
    after = agent.run("Ann takes what?").run_id
    gone = memory.forget(fact.id, purge=True)
    assert [agent.resume(run).answer for run in (before, after)] == ["The stock has warfarin.", "It is [erased]."]
    assert gone.totals["run"] == {"redacted": 1}


@pytest.mark.parametrize(
    "result", [{ADDRESS: 12}, f"To:\n{ADDRESS.upper()}", {"code": 90417}, "?to=ines.k77%40example.org"]
)
def test_an_identifier_goes_wherever_a_run_holds_it(memory, server, result):
    server.script(in_order(call("look_up"), "Done."))
    Agent(tools=[look_up(result)], memory=memory).run("Check")
    server.script(in_order("Noted."))
    Agent(tools=[], memory=memory).run("File it", input={ADDRESS: 90417})
    memory.forget(memory.remember(f"Ines is at {ADDRESS}, with the code 90417").id, purge=True)
    assert [word for word in ("ines.k77", ": 90417", ":90417") if word in exported(memory).lower()] == []


def test_a_memory_leaves_the_answer_that_cited_it_and_the_recall_tools_result(memory, server):
    notes = [memory.remember(text) for text in ("The zebrafish tank is " + "very " * 40 + "damp", "tank: guppy")]
    server.script(in_order("It is damp."))
    assert Agent(tools=[], memory=memory).run("How is the tank?").sources
    server.script(in_order(call("recall", query="tank"), "Found."))
    Agent(tools=memory_tools(memory), memory=memory).run("Look around")
    for note in notes:
        memory.forget(note.id, purge=True)
    assert [word for word in ("zebrafish", "guppy") if word in exported(memory)] == []


WORDS = st.sampled_from(["test", "Ann", "coffee", "on Monday", "ZK-2291", "1500", ADDRESS, "the blood test is"])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.lists(WORDS, min_size=1, max_size=4).map(" ".join), min_size=2, max_size=6))
def test_a_purge_never_changes_another_stated_memory(memory, texts):
    space = memory.in_namespace(uuid4().hex)
    first, *others = space.remember_many({"text": text} for text in texts)
    others = [space.get(other.id) for other in others]
    space.forget(first.id, purge=True)
    assert [space.get(other.id) for other in (first, *others)] == [None, *others]


def test_a_preview_lists_what_a_purge_then_takes_and_changes_nothing(memory, server):
    server.script(reader(finding("The user keeps bees.", "keep bees"), finding("The user rows.", "I row")))
    message, _ = memory.learn([("user", "I keep bees and I row"), ("assistant", "Nice.")], "scripted").turns
    before = exported(memory)
    preview = memory.forget(message.id, purge=True, dry_run=True)
    assert exported(memory) == before
    assert {item.text for item in preview.items} == {message.text, "Nice.", "The user keeps bees.", "The user rows."}
    assert preview.totals == {"memory": {"deleted": 4}}
    assert (memory.forget(message.id, purge=True).items, memory.stats().active) == (preview.items, 0)


def test_the_command_line_previews(cli):
    id = cli.json("remember", "The shed is locked")["id"]
    assert "memory: 1 deleted" in cli("forget", id, "--purge", "--dry-run").stdout
    assert cli.json("forget", "--all", "--purge", "--dry-run")["purged"] == 1
    assert cli.json("forget", id, "--dry-run")["totals"] == {"memory": {"forgotten": 1}}
    assert [hit["id"] for hit in cli.json("recall", "shed")] == [id]


@pytest.mark.parametrize("on_postgresql", [False, pytest.param(True, marks=pytest.mark.services)])
def test_a_shared_memory_leaves_the_namespaces_that_recalled_it_and_no_other(server, on_postgresql):
    place = {"embeddings": "none", "database_url": new_database() if on_postgresql else None}
    server.script(reader(answer="It is 90417."))
    with Memory(shared={"team": "write"}, **place) as memory:
        memory.remember("The alarm code is 90417", into="team", id="code")
        Agent(tools=[], memory=memory).run("What is the alarm code?")
        memory.in_namespace("other").remember("The zip code is 90417", id="code")
        Agent(tools=[], memory=memory.in_namespace("other")).run("What is the zip code?")
    with Memory(namespace="team", **place) as team:
        other = exported(team.in_namespace("other"))
        preview = team.forget("code", purge=True, dry_run=True)
        assert team.forget("code", purge=True).items == preview.items
        assert {item.namespace for item in preview.items} == {"team", "default"}
        assert ("90417" in exported(team.in_namespace("default")), exported(team.in_namespace("other"))) == (
            False,
            other,
        )


def test_a_waiting_run_that_loses_a_value_ends(memory):
    sent = []
    tools = [
        AgentTool("get_code", lambda flat: "ZK-99817", "A flat's code.", read_only=True),
        AgentTool("unlock", lambda flat: "on", "Unlocks.", user_permission_required=True),
        AgentTool("send", lambda text: sent.append(text), "Sends."),
    ]
    agent = Agent(tools=tools, memory=memory)
    agent.add_procedure(LET_IN)
    waiting = agent.run("Let the guest into flat F2")
    gone = memory.forget(memory.remember("The door code is ZK-99817").id, purge=True)
    result = agent.resume(waiting.run_id, approve=lambda tool, args: True)
    assert (gone.totals["run"], result.status, sent) == ({"ended": 1}, "failed", [])
    assert "purge" in result.stop_reason


def test_a_model_cannot_pass_the_placeholder_on(memory, server):
    sent = []
    server.script(in_order(call("send", text="Your code is [erased]"), "I do not have the code."))
    result = Agent(tools=[AgentTool("send", lambda text: sent.append(text), "Sends.")], memory=memory).run("Send it")
    assert (sent, [step.ok for step in result.steps]) == ([], [False])


def test_a_procedure_that_loses_only_an_example_and_a_test_still_runs(memory):
    agent = Agent(tools=[look_up("gold")], memory=memory)
    id = agent.teach(f"Which plan has {ADDRESS}?", [("look_up", {"q": ADDRESS})], "gold")
    gone = memory.forget(memory.remember(f"Ines is at {ADDRESS}").id, purge=True)
    assert (gone.totals["procedure"], gone.totals["test"]) == ({"redacted": 1}, {"deleted": 1})
    assert ("ines.k77" in exported(memory), id in agent.run("Which plan has bo@example.com?").memories_used) == (
        False,
        True,
    )


@pytest.mark.parametrize(("value", "outcome"), [(ADDRESS, {"retired": 1}), ("test", None)])
def test_a_procedure_is_retired_only_if_its_code_held_a_copy(memory, value, outcome):
    Agent(tools=[look_up("fine")], memory=memory).add_procedure(CHECK.replace("look_up()", f"look_up(q={value!r})"))
    assert memory.forget(memory.remember(value).id, purge=True).totals.get("procedure") == outcome


def test_a_purge_reaches_the_reason_for_a_hand_over(memory, server):
    server.script(in_order("Done."))
    agent = Agent(tools=[look_up(ADDRESS)], memory=memory)
    agent.add_procedure(CHECK.replace("return zebra", "hand_over(zebra)"))
    agent.run("Check it")
    memory.forget(memory.remember(f"Ines is at {ADDRESS}").id, purge=True)
    assert "ines.k77" not in exported(memory)


def test_a_purged_procedure_leaves_its_runs(memory):
    agent = Agent(tools=[look_up("fine")], memory=memory)
    id = agent.add_procedure(CHECK)
    run = agent.run("Check it").run_id
    memory.forget(id, purge=True)
    assert [word for word in ("zebra", "oracle") if word in exported(memory)] == []
    assert agent.resume(run).answer == "fine"
