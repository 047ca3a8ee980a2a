import re

import pytest

from pengenuity import Agent, AgentTool, InputError, Memory
from pengenuity.memory.internals import store_of
from pengenuity.procedures.store.library import Library
from tests.support.chat_server import call
from tests.support.clinic import PATIENTS, Clinic
from tests.support.scripts import solver

ADA = ("find_patient", {"name": "Ada Byron"})
WARD = ("Which ward is Ada Byron in?", [ADA, ("get_ward", {"patient_id": "P-1"})], "Maple")
VISITS = [ADA, ("list_visits", {"patient_id": "P-1"})]


@pytest.fixture
def clinic():
    return Clinic()


@pytest.fixture
def agent(memory, server, clinic):
    server.script(solver("No idea."))
    return Agent(tools=clinic.tools, memory=memory)


def finds_wards(request):
    """With a detour and a failed call on the way."""
    name = next((name for name in PATIENTS if name in request["messages"][1]["content"].rpartition("\n")[2]), "Li Wei")
    steps = [
        call("get_ward", patient_id=name),
        call("find_patient", name=name),
        call("list_visits", patient_id=PATIENTS[name]),
    ]
    return solver(*steps, call("get_ward", patient_id=PATIENTS[name]), lambda later: f"In ward {later.results[3]}.")


def procedures(memory):
    return Library(store_of(memory)).all()


def test_a_taught_procedure_replays_with_fresh_values_and_no_model(agent, server, clinic):
    agent.teach(*WARD)
    clinic.wards["P-2"] = "Willow"
    result = agent.run("which ward is  Omar Khan in")
    assert (result.answer, result.replayed, server.count) == ("Willow", True, 0)


def test_a_checked_run_keeps_only_the_calls_that_mattered(agent, server, memory):
    server.script(finds_wards)
    agent.run("Which ward is Li Wei in?", check=lambda answer: "Birch" in answer)
    result = agent.run("Which ward is Eva Novak in?")
    assert (result.answer, [step.tool for step in result.steps]) == ("In ward Aspen.", ["find_patient", "get_ward"])
    [lesson] = memory.recall("ward", kind="strategic")
    assert "Give it find_patient.patient_id" in lesson.text


def test_unchecked_runs_must_agree_on_other_values_before_a_replay(agent, server):
    server.script(finds_wards)
    names = ["Li Wei", "Li Wei", "Omar Khan", "Ada Byron", "Eva Novak"]
    assert [agent.run(f"Which ward is {name} in?").replayed for name in names] == [False] * 4 + [True]


def test_feedback_confirms_and_retires(agent, server):
    server.script(finds_wards)
    agent.feedback(agent.run("Which ward is Li Wei in?").run_id, "good")
    replay = agent.run("Which ward is Omar Khan in?")
    agent.feedback(replay.run_id, "bad", note="Ask the desk instead.")
    assert (replay.replayed, agent.run("Which ward is Ada Byron in?").replayed) == (True, False)


def test_a_failed_check_is_retried_and_only_pass_or_fail_is_learned(agent, server, memory):
    def guess(request):
        second = "That answer is wrong" in request.text
        return solver(call("find_patient", name="Li Wei"), "555-0103" if second else "p-3@example.com")

    server.script(guess)
    assert agent.run("How do I reach Li Wei?", check=lambda answer: answer.startswith("555")).passed
    assert agent.run("How do I reach Omar Khan?").answer == "555-0102"
    assert "What worked" in memory.recall("reach", kind="strategic")[0].text


def test_a_lesson_rises_and_falls_with_what_follows(memory, server, clinic):
    agent = Agent(tools=clinic.tools, memory=memory, retries=0)
    server.script(solver("Purple."))

    def confidence_after(passes):
        agent.run("Name the best colour", check=lambda answer: passes)
        return memory.recall("colour", kind="strategic")[0].details["confidence"]

    first, risen, fallen = map(confidence_after, (False, True, False))
    assert first < risen > fallen


@pytest.mark.parametrize("answer", ["555-0103 or p-3@example.com", "Maybe 555-0103, maybe p-3@example.com"])
def test_an_answer_that_lists_candidates_teaches_nothing(agent, server, memory, answer):
    server.script(solver(call("find_patient", name="Li Wei"), answer))
    assert agent.run("How do I reach Li Wei?", check=lambda given: "555" in given).passed
    assert procedures(memory) == []


@pytest.mark.parametrize(
    "goal",
    [
        "What is the email of Omar Khan?",
        "What is the old phone of Omar Khan?",
        "What is the work phone of Omar Khan's doctor?",
        "What is not the phone of Omar Khan?",
        "What is the phone of Omar Khan and Li Wei?",
        "What is the phone of Omar Khan if he is in?",
        "Delete the phone of Omar Khan.",
    ],
)
def test_a_word_that_matters_prevents_a_replay(agent, goal):
    agent.teach("What is the phone of Ada Byron?", [ADA], "555-0101")
    assert not agent.run(goal).replayed


@pytest.mark.parametrize(
    ("taught", "answer", "asked", "expected"),
    [
        ("Room of the first visit of Ada Byron?", "R10", "Room of the first visit of Omar Khan?", "R20"),
        ("Room of the optical visit of Ada Byron?", "R11", "Room of the dental visit of Omar Khan?", "R21"),
        ("Room with the lowest fee for Ada Byron?", "R11", "Room with the lowest fee for Omar Khan?", "R20"),
        ("Room with the highest fee for Ada Byron?", "R10", "Room with the highest fee for Omar Khan?", None),
    ],
)
def test_an_item_of_a_list_is_picked_by_a_rule_or_not_at_all(agent, taught, answer, asked, expected):
    agent.teach(taught, VISITS, answer)
    result = agent.run(asked)
    assert (result.answer if result.replayed else None) == expected


def test_a_second_demonstration_settles_what_the_first_left_open(agent):
    goal = "Room with the lowest fee for {}?"
    agent.teach(goal.format("Ada Byron"), VISITS, "R11")
    agent.teach(
        goal.format("Omar Khan"),
        [("find_patient", {"name": "Omar Khan"}), ("list_visits", {"patient_id": "P-2"})],
        "R20",
    )
    assert [agent.run(goal.format(name)).answer for name in ("Li Wei", "Eva Novak")] == ["R31", "R40"]


def test_names_dates_and_several_slots(agent):
    calls = [ADA, ("list_visits", {"patient_id": "P-1", "day": "2030-03-04"})]
    agent.teach("On 4 March 2030, where is the first visit of Ada Byron?", calls, "R1004")
    result = agent.run("On 2031-05-17, where is the first visit of Li Wei?")
    assert (result.answer, result.steps[1].args["day"]) == ("R3017", "2031-05-17")


def test_a_value_that_occurs_twice_is_not_guessed_at(memory, server):
    server.script(solver("No idea."))
    agent = Agent(
        tools=[AgentTool("price", lambda count, bin: count * 100 + bin, "Price.", read_only=True)], memory=memory
    )
    agent.teach("Price 5 boxes from bin 5", [("price", {"count": 5, "bin": 5})], "505")
    assert not agent.run("Price 7 boxes from bin 3").replayed
    agent.teach("Price 7 boxes from bin 3", [("price", {"count": 7, "bin": 3})], "703")
    assert agent.run("Price 2 boxes from bin 9").answer == "209"


def test_values_inside_texts_and_composed_arguments(memory, server):
    owner = AgentTool(
        "owner", lambda plate: f"{plate} belongs to member M-{plate[-2:]}, since 2020.", "Owner.", read_only=True
    )
    fetch = AgentTool("fetch", lambda path: {"town": f"Town{path[-2:]}"}, "Fetch.", read_only=True)
    agent = Agent(tools=[owner, fetch], memory=memory)
    agent.teach(
        "Which town is car XY-12 from?", [("owner", {"plate": "XY-12"}), ("fetch", {"path": "/members/M-12"})], "Town12"
    )
    assert agent.run("Which town is car AB-77 from?").answer == "Town77"


def test_a_constant_that_was_worked_out_is_not_replayed(agent):
    agent.teach("Which ward is Ada Byron in?", [("get_ward", {"patient_id": "P-1"})], "Maple")
    assert not agent.run("Which ward is Ada Byron in?").replayed


def test_side_effects_need_confirmation_a_known_wording_and_approval(memory, server, clinic):
    tools = [*clinic.tools[:3], AgentTool("send_text", clinic.send_text, "", user_permission_required=True)]
    agent = Agent(tools=tools, memory=memory)
    server.script(solver("Sent."))
    text = ("send_text", {"phone": "555-0101", "message": "See you"})
    agent.approve_procedure(agent.teach('Text "See you" to Ada Byron', [ADA, text], "Sent."))
    assert not agent.run('Please text "Hello" to Li Wei now').replayed
    waiting = agent.run('Text "Come and rest, or not" to Li Wei')
    assert (waiting.status, clinic.sent) == ("waiting", [])
    assert agent.resume(waiting.run_id, approve=lambda *_: True).replayed
    assert clinic.sent == [("555-0103", "Come and rest, or not")]


def test_unchecked_side_effects_never_replay(agent, server, memory):
    def texts_then_finds(request):
        id = re.findall(r"P-\d", request["messages"][1]["content"])[-1]
        return solver(
            call("send_text", phone="desk", message="hi"), call("get_ward", patient_id=id), lambda r: r.results[1]
        )

    server.script(texts_then_finds)
    assert not any(agent.run(f"Greet and locate P-{n}").replayed for n in (1, 2, 3, 4))
    assert procedures(memory) == []


def test_a_call_for_each_item_of_a_list_never_replays(agent):
    texts = [("send_text", {"phone": "desk", "message": room}) for room in ("R10", "R11", "R12")]
    agent.teach("Announce the rooms of Ada Byron", [*VISITS, *texts], "Done.")
    agent.teach("Alert the desk when Ada Byron is in", [ADA, ("send_text", {"phone": "desk", "message": "P-1"})], "Ok.")
    assert not any(
        agent.run(goal).replayed for goal in ("Announce the rooms of Li Wei", "Alert the desk when Li Wei is in")
    )


@pytest.mark.parametrize("trouble", ["get_ward failed", "Bad arguments for get_ward"])
def test_a_replay_that_fails_hands_over_without_repeating(agent, memory, server, clinic, trouble):
    agent.teach(*WARD)
    del clinic.wards["P-3"], clinic.calls[:]
    changed = [clinic.tools[0], AgentTool("get_ward", lambda patient_id, floor: "?", "", read_only=True)]
    server.script(solver("Discharged."))
    result = Agent(tools=changed if "arguments" in trouble else clinic.tools, memory=memory).run(
        "Which ward is Li Wei in?"
    )
    assert (result.answer, result.replayed, clinic.calls.count("find_patient")) == ("Discharged.", False, 1)
    [point] = procedures(memory)[0].failure_points
    assert point.startswith("step 2")
    assert trouble in point


def test_procedures_travel(agent, memory, clinic):
    agent.teach(*WARD)
    memory.export("procedures.jsonl", procedures_only=True)
    with Memory("elsewhere", embeddings="none") as other:
        assert other.import_("procedures.jsonl").added == 1
        assert Agent(tools=clinic.tools, memory=other).run("Which ward is Li Wei in?").answer == "Birch"


def test_a_bad_demonstration_is_refused(agent):
    with pytest.raises(InputError, match="find_patient"):
        agent.teach("Who?", [("find_patent", {})], "x")


def test_rewards_are_folded_and_a_surprise_is_never_forgotten(configure, server, clinic, days):
    configure(learning={"buffer_size": 3})
    server.script(solver("No idea."))
    with Memory(embeddings="none") as memory:
        agent = Agent(tools=clinic.tools, memory=memory)
        agent.teach(*WARD)
        for _ in range(6):
            agent.run("Which ward is Li Wei in?", check=bool)
        clinic.wards.clear()
        agent.run("Which ward is Li Wei in?")
        best, worst = memory.stats().actions
        assert (best["action"], worst["count"], worst["worst"], worst["mean"]) == (
            "find_patient",
            7,
            0,
            pytest.approx(6 / 7),
        )
        days(400)
        memory.cleanup()
        assert "Surprise: get_ward earned 0" in memory.recall("get_ward", type="surprise")[0].text


@pytest.mark.parametrize(
    ("goal", "answer"),
    [
        ("What is the email of Bo's manager?", "cy@example.com"),
        ("What is the email of Bo?", "No idea."),
        ("What is the email of Bo's manager's manager?", "No idea."),
        ("What was the email of Bo's manager?", "No idea."),
    ],
)
def test_a_word_that_chooses_the_way_cannot_be_dropped_or_doubled(memory, server, goal, answer):
    def find(name: str):
        return {"manager": {"Al": "Bo", "Bo": "Cy", "Cy": "Al"}[name], "email": f"{name.lower()}@example.com"}

    server.script(solver("No idea."))
    agent = Agent(tools=[AgentTool("find", find, "", read_only=True)], memory=memory)
    calls = [("find", {"name": "Al"}), ("find", {"name": "Bo"})]
    agent.teach("What is the email of Al's manager?", calls, "bo@example.com")
    assert agent.run(goal).answer == answer


def test_a_goal_that_lacks_a_qualifier_is_not_replayed_unasked(agent):
    agent.teach("Which ward is Ada Byron in overnight?", *WARD[1:])
    assert not agent.run("Which ward is Li Wei in?").replayed
