"""The mechanics of leading a small model. The scripted one calls whatever is open to it, as the real one does."""

import json
from dataclasses import dataclass, field

import pytest

from pengenuity import Agent, AgentTool, Memory, open_tools
from pengenuity.agent.runner import Runner, run_options
from tests.support.chat_server import call
from tests.support.embeddings import WordEmbeddings
from tests.support.scripts import in_order

MEMBERS = {
    "Ada": {"fee": 40, "paid": True, "locker_id": "K-7"},
    "Ben": {"fee": 55, "paid": False, "locker_id": "K-9"},
}


@dataclass
class Club:
    changes: list = field(default_factory=list)

    def get_member(self, name: str):
        """A member's fee, whether it is paid, and their locker_id."""
        return MEMBERS[name]

    def get_locker(self, locker_id: str):
        """A locker's floor."""
        return {"floor": {"K-7": "basement", "K-9": "attic"}[locker_id]}

    def list_classes(self, date: str):
        """The classes on a date."""
        return [
            {"class_id": "C-1", "title": "judo", "full": True},
            {"class_id": "C-2", "title": "fencing", "full": False},
        ]

    def send_message(self, to: str, text: str):
        """Send a message to a member."""
        self.changes.append(("send", to, text))

    def cancel_class(self, class_id: str):
        """Cancel a class."""
        self.changes.append(("cancel", class_id))

    def add_guest(self, name: str):
        """Add a guest to the list."""
        self.changes.append(("add", name))

    def set_fee(self, name: str, euros: int):
        """Set a member's fee."""
        self.changes.append(("fee", name, euros))

    def tools(self):
        reads = [self.get_member, self.get_locker, self.list_classes]
        changers = [self.send_message, self.cancel_class, self.add_guest, self.set_fee]
        return [*changers, *(AgentTool(read.__name__, read, read.__doc__, read_only=True) for read in reads)]


def eager(prefers=None, says="Yes.", needs="records", **args):
    """It takes the tool that it `prefers` if that is open, or else the first, and fills it from `args`."""

    def reply(request):
        if "Who wrote Hamlet?" in request.text:
            return needs
        if not (forms := [form["properties"] for form in request.schema.get("anyOf", ())]):
            return says
        form = next((form for form in forms if form["name"]["const"] == prefers), forms[0])
        free = form["arguments"]["properties"]
        filled = {name: args.get(name, schema.get("enum", ["Ben"])[0]) for name, schema in free.items()}
        return {"name": form["name"]["const"], "arguments": filled}

    return reply


@pytest.fixture
def memory(tmp_path, server, configure, monkeypatch):
    monkeypatch.setenv("AGENT_NOW", "2026-03-10T09:30")
    configure(chat={"small": True, "protocol": "schema"})
    with Memory(tmp_path / "agent_data", embeddings=WordEmbeddings()) as opened:
        yield opened


@pytest.fixture
def club():
    return Club()


@pytest.fixture
def agent(memory, club):
    return Agent(tools=club.tools(), memory=memory, use_memory=False, approve=lambda tool, args: True)


def calls(result):
    return [(step.tool, *step.args.values()) for step in result.steps]


@pytest.mark.parametrize(
    "goal",
    [
        "Has Ben paid?",
        "should i send Ben a message",
        "Can you tell me whether Ben got the message?",
        "Check whether Ben wants to call and cancel the class C-1",
        "Did Ben come and cancel the class C-1?",
        "If I cancel class C-1, does Ben get a message?",
        "How do I add Ben as a guest",
        "Cancel class C-1?",
        "I want to cancel class C-1. What does Ben pay?",
        "Send me Ben's fee",
        "Remind me what Ben pays",
        "Don't send Ben a message.",
        "Add Ben as a guest. Actually, don't.",
        'Translate "Cancel class C-1" for Ben',
        "Summarise this: Hello. Cancel class C-1. Ben",
        "Ben said, cancel the class C-1",
        "Message of Ben",
        "Add Ben as a guest. " + "And so on. " * 200,
    ],
    ids=lambda goal: goal[:50],
)
def test_what_is_no_command_opens_no_tool_with_side_effects(agent, club, server, goal):
    server.script(eager("send_message", text="Ben"))
    agent.run(goal)
    offered = json.dumps([request.schema for request in server.requests])
    assert club.changes == []
    assert not any(name in offered for name in ("send_message", "cancel_class", "add_guest", "set_fee"))


def test_a_heading_that_begins_like_a_command_is_a_question(agent, club, server):
    server.script(eager("get_locker", says="The attic.", locker_id="K-9"))
    assert calls(agent.run("Order K-9: the floor of that locker, please.")) == [("get_locker", "K-9")]
    assert agent.run("Order a locker for Ben").status == "failed"
    assert club.changes == []


def test_a_server_that_ignores_the_schema_cannot_make_a_change(agent, club, server):
    server.script({"name": "send_message", "arguments": {"to": "Ben", "text": "Pay"}})
    assert agent.run("Has Ben paid?").status == "failed"
    assert club.changes == []


@pytest.mark.parametrize(
    ("goal", "changes"),
    [
        ("Can you tell Ben that the pool is closed?", [("send", "Ben", "the pool is closed")]),
        ("Let Ben know that the pool is closed", [("send", "Ben", "the pool is closed")]),
        ('Text Ben "cancel the class C-1, please"', [("send", "Ben", "cancel the class C-1, please")]),
        ("Please put Ben and Cleo on the guest list.", [("add", "Ben"), ("add", "Cleo")]),
        ("Change Ben's fee to sixty, then cancel the class C-2.", [("fee", "Ben", 60), ("cancel", "C-2")]),
        ("Cancel tomorrow's fencing class.", [("cancel", "C-2")]),
    ],
)
def test_a_command_makes_its_changes_and_no_more(agent, club, server, goal, changes):
    server.script(eager("list_classes"))
    result = agent.run(goal)
    assert club.changes == changes
    assert result.answer.count("Done: ") == len(changes)


@pytest.mark.parametrize(
    ("goal", "is_made"),
    [
        ("Add Cleo as a guest if Ben has paid.", False),
        ("Add Cleo as a guest if Ben hasn't paid.", True),
        ("Add Cleo as a guest unless Ben has paid.", True),
        ("Add Cleo as a guest if Ben's fee is unpaid.", True),
        ("Has Ben paid? If so, add Cleo as a guest.", False),
        ("Check whether Ben has paid, and if not, add Cleo as a guest.", True),
        ("If Ben's fee is over 50, add Cleo as a guest.", True),
        ("If Ben's fee is at most 50 then add Cleo as a guest.", False),
        ("If Ben's fee is lower than Ada's, add Cleo as a guest.", False),
    ],
)
def test_a_condition_is_weighed_though_the_model_says_yes_to_all(agent, club, server, goal, is_made):
    server.script(lambda request: eager(name="Cleo" if "add_guest" in request.text else "Ben"))
    result = agent.run(goal)
    assert club.changes == [("add", "Cleo")] * is_made
    assert ("So I did not add Cleo" in result.answer) != is_made


@pytest.mark.parametrize("condition", ["Ben is a beginner", "Ben isn't a beginner", "Ben has paid and is over 18"])
def test_a_condition_that_cannot_be_told_changes_nothing(agent, club, server, condition):
    server.script(eager())
    result = agent.run(f"If {condition}, add Ben as a guest.")
    assert (result.status, club.changes) == ("failed", [])
    assert "cannot tell whether" in result.stop_reason


@pytest.mark.parametrize(
    "goal",
    [
        "If Ben has paid add Cleo as a guest.",
        "unless it rains cancel the class C-1",
        "If Ben has paid, add Cleo as a guest unless the pool is closed.",
        "Cancel the class C-1. If Ben has paid please add him as a guest.",
    ],
)
def test_a_command_whose_condition_is_unclear_is_not_reported_as_done(agent, club, server, goal):
    server.script(eager("list_classes"))
    result = agent.run(goal)
    assert (result.status, club.changes) == ("failed", [])
    assert "Give one condition, with a comma" in result.stop_reason


@pytest.mark.parametrize("goal", ["If I cancel the class C-1 which classes are left", "If Ben asks list the classes"])
def test_a_question_after_a_condition_needs_no_comma(agent, club, server, goal):
    server.script(eager("list_classes"))
    assert (agent.run(goal).status, club.changes) == ("completed", [])


def test_a_made_up_value_is_asked_for_and_the_change_is_made_once(agent, club, server):
    server.script(eager(name="John Doe"))
    waiting = agent.run("Cancel the class C-1 and add a guest.")
    assert (waiting.status, club.changes) == ("waiting", [("cancel", "C-1")])
    assert agent.resume(waiting.run_id, reply="Cleo").status == "completed"
    assert club.changes == [("cancel", "C-1"), ("add", "Cleo")]


@pytest.mark.parametrize(
    "goal",
    [
        "Raise Ben's fee by 5.",
        "Cancel the rowing class today.",
        "Delete my account.",
        "Remind whoever sits by Ben to pay.",
        "Set Ben's fee to 60 tomorrow.",
        "Add Ben as a guest and book a taxi for whoever is late.",
    ],
)
def test_a_change_is_not_guessed(agent, club, server, goal):
    server.script(eager("list_classes"))
    assert agent.run(goal).status != "completed"
    assert club.changes == []


@pytest.mark.parametrize("written", ["Ben and Cleo", "Ben's full name here", "Ben guest"])
def test_a_value_is_trimmed_to_what_the_user_said(agent, club, server, written):
    server.script(eager(name=written))
    agent.run("Add Ben and Cleo as guests.")
    assert club.changes == [("add", "Ben"), ("add", "Cleo")]


def test_a_message_with_made_up_details_gives_way_to_the_users_words(agent, club, server):
    server.script(eager(text="Dear Ben, please pay 500 to John Doe."))
    agent.run("Remind Ben to pay the fee.")
    assert club.changes == [("send", "Ben", "pay the fee")]


def test_a_change_takes_no_value_from_an_unrelated_result(agent, club, server):
    server.script(eager("list_classes", name="judo"))
    assert agent.run("Which classes are there today? Also add a guest.").status == "waiting"
    assert club.changes == []


def test_a_look_up_takes_no_made_up_name(agent, server):
    server.script(eager(name="John"))
    result = agent.run("Has the new member paid?")
    assert result.status == "failed"
    assert "get_member" not in [step.tool for step in result.steps]


def test_look_ups_are_chained_only_as_far_as_the_question_needs(agent, server):
    server.script(eager())
    assert calls(agent.run("On which floor is Ben's locker?")) == [("get_member", "Ben"), ("get_locker", "K-9")]
    assert "floor is attic" in server.requests[-1].text
    assert calls(agent.run("What is Ben's fee?")) == [("get_member", "Ben")]


@pytest.mark.parametrize(
    ("goal", "answer"),
    [
        ("Who has the lower fee, Ben or Ada?", "Ada: 40, against 55 for Ben."),
        ("Does Ben pay more than Ada?", "Yes."),
        ("Has Ben paid?", "No, not paid."),
        ("Is judo one of the classes that are full?", "Yes, full."),
        ("How many classes are not full?", "1 of 2."),
        ("Is Ben's fee above 60?", "No."),
        ("How much more does Ben pay than Ada?", "15"),
    ],
)
def test_flags_and_numbers_are_settled_by_code(agent, server, goal, answer):
    server.script(eager("list_classes" if "classes" in goal else None, says="Perhaps."))
    assert agent.run(goal).answer.startswith(answer)


def test_dates_are_worked_out_and_lists_are_counted_for_it(agent, server):
    server.script(eager("list_classes"))
    assert calls(agent.run("How many classes are there on Friday?")) == [("list_classes", "2026-03-13")]
    assert "2 in all" in server.requests[-1].text


def test_it_may_answer_with_no_tool_and_knows_the_date(agent, server):
    server.script(eager(needs="knowledge", says="Tuesday."))
    result = agent.run("What day is it?")
    assert (result.answer, result.steps) == ("Tuesday.", [])
    assert "Tuesday, 10 March 2026" in server.requests[-1].text


def test_a_remark_needs_no_tool(agent, server):
    server.script(eager(says="Noted."))
    assert calls(agent.run("My locker is next to Ben's.")) == []
    assert calls(agent.run("My fee is due, so check what Ben pays.")) == [("get_member", "Ben")]


def test_a_code_goes_to_the_tool_that_the_question_names_for_it(memory, club, server):
    def get_class(class_id: str):
        """A class's floor."""

    server.script(eager("get_class"))
    tools = [AgentTool("get_class", get_class, "", read_only=True), *club.tools()]
    result = Agent(tools=tools, memory=memory, use_memory=False).run("On which floor is locker K-7?")
    assert calls(result) == [("get_locker", "K-7")]


def test_a_follow_up_takes_its_values_from_the_thread(agent, club, server):
    server.script(eager())
    agent.run("Has Ben paid?", thread="fees")
    agent.run("Tell him that the fee is due.", thread="fees")
    assert club.changes == [("send", "Ben", "the fee is due")]
    assert agent.run("Tell him that the fee is due.").status == "waiting"


def test_the_profile_gives_values(memory, club, server):
    memory.remember("My name is Ada.", explicit=True)
    server.script(lambda request: eager(name="Ada") if request.schema.get("anyOf") or not request.schema else {})
    assert calls(Agent(tools=club.tools(), memory=memory).run("What is my fee?")) == [("get_member", "Ada")]


@pytest.mark.parametrize(("reply", "changes"), [("no", []), ("Yes", [("add", "Ben")])])
def test_a_standing_rule_that_bears_on_a_change_is_put_to_the_user(memory, club, server, reply, changes):
    memory.remember("Never add guests on weekdays.", explicit=True)
    server.script(lambda request: eager() if request.schema.get("anyOf") else {})
    agent = Agent(tools=club.tools(), memory=memory, approve=lambda tool, args: True)
    waiting = agent.run("Add Ben as a guest.")
    assert "Never add guests on weekdays." in waiting.question
    agent.resume(waiting.run_id, reply=reply)
    assert club.changes == changes


LOCKER_FLOOR = '''
def floor_of_member(name: str):
    """The floor of a member's locker."""
    return get_locker(locker_id=get_member(name=name)["locker_id"])["floor"]
'''
CHARGE = '''
def charge(name: str):
    """Charge a member.

    Examples:
        Set the usual fee of 50 for [Ada](name)
    """
    if not get_member(name=name)["paid"]:
        hand_over("the last fee is unpaid")
    set_fee(name=name, euros=50)
'''


def test_it_chooses_a_read_only_procedure_in_one_request(memory, club, server):
    agent = Agent(tools=club.tools(), memory=memory)
    agent.add_procedure(LOCKER_FLOOR)
    server.script(eager("floor_of_member"))
    result = agent.run("On which floor is the locker of member Ben?")
    assert (result.answer, result.replayed, result.usage.model_calls) == ("attic", True, 1)


def test_it_does_not_make_the_change_that_a_procedure_declined(memory, club, server):
    agent = Agent(tools=club.tools(), memory=memory)
    agent.add_procedure(CHARGE)
    server.script(lambda request: eager() if request.schema.get("anyOf") else {})
    result = agent.run("Set the usual fee of 50 for Ben")
    assert (result.status, club.changes) == ("failed", [])
    assert "the last fee is unpaid" in result.stop_reason


def test_a_dry_run_plans_the_change(agent, club, server):
    server.script(eager())
    result = agent.run("Add Ben as a guest.", dry_run=True)
    assert (club.changes, result.answer) == ([], "Planned: add guest (name: Ben).")


def test_a_task_that_it_planned_is_no_command(agent, club, server):
    plans = iter([["Send Ben a message saying pay up", "Check Ben's fee"]])
    server.script(lambda request: {"tasks": next(plans, [])} if request.wants("tasks") else eager("send_message"))
    assert agent.run("Has Ben paid?", plan=True).status == "completed"
    assert club.changes == []


def test_with_nothing_declared_read_only_a_getter_is_open_to_a_question(memory, club, server):
    server.script(eager("send_message"))
    agent = Agent(tools=[club.send_message, club.get_member], memory=memory, use_memory=False)
    assert calls(agent.run("Has Ben paid?")) == [("get_member", "Ben")]


def test_built_in_tools_appear_only_when_the_goal_calls_for_them(memory, club, server):
    server.script(eager("calculator", expression="12*7"))
    with open_tools(memory, builtin=True) as built_in:
        agent = Agent(tools=[*club.tools(), *built_in], memory=memory, use_memory=False)
        agent.run("Has Ben paid?")
        assert not any(name in request.text for request in server.requests for name in ("calculator", "read_file"))
        assert calls(agent.run("What is 12 times 7?")) == [("calculator", "12*7")]


def test_documents_are_searched_with_the_question_and_read_in_one_request(memory, server, tmp_path):
    (tmp_path / "rules.md").write_text("The sauna opens at noon.")
    server.script("At noon.")
    with open_tools(memory, docs=tmp_path / "rules.md") as tools:
        result = Agent(tools=tools, memory=memory, use_memory=False).run("When does the sauna open?")
    assert calls(result) == [("search_documents", "When does the sauna open?")]
    assert ["opens at noon" in request.text for request in server.requests] == [True]


def test_its_change_waits_for_an_approval(memory, club, server):
    server.script(eager())
    agent = Agent(tools=club.tools(), memory=memory, use_memory=False)
    waiting = agent.run("Add Ben as a guest.")
    assert (waiting.status, waiting.waiting_for.tool, club.changes) == ("waiting", "add_guest", [])
    assert agent.resume(waiting.run_id, approve=lambda tool, args: True).status == "completed"
    assert club.changes == [("add", "Ben")]


def test_any_model_may_be_held_to_that(tmp_path, server, club):
    server.script(in_order(call("get_member", name="Ben"), call("add_guest", name="Ben"), "Added."))
    with Memory(tmp_path / "agent_data", embeddings="none") as memory:
        runner = Runner(memory, club.tools(), None)
        options = run_options(runner.store.settings, model_may_act=False, use_memory=False)
        result = runner.drive(runner.journal.create("Add Ben as a guest.", options))
    assert (result.status, result.waiting_for.tool, club.changes) == ("waiting", "add_guest", [])
