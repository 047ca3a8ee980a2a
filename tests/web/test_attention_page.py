import re

import pytest
from playwright.sync_api import expect

from tests.support.chat_server import Reply
from tests.support.scripts import solver
from tests.web.support import MARKUP, click, failed_run, freeze, overflows, press

pytestmark = pytest.mark.browser

ASKING = 'def triage(input):\n    return ask_user("Is it urgent?", choices=["yes", "no"])\n'


@pytest.fixture
def waiting(served, server):
    """Starts a run that waits to book the room of its input."""

    def book(request):
        room = re.search(r"Room-\d", request.text)[0]
        return Reply("It is the only one free.", calls=[("book", f'{{"room": "{room}"}}')])

    def start(number):
        server.script(solver(book, "Booked."))
        id = served.start("Book what the guest wants", input=f"Room-{number}, please {MARKUP}")
        served.follow(id)
        return id

    return start


def test_an_approval_on_a_phone_shows_the_input_the_reason_and_the_change(tab, served, waiting, done):
    page = tab("attention")
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator("main")).to_contain_text("Nothing needs you")
    id = waiting(1)
    expect(page).to_have_title("(1) Attention · Pengenuity")
    expect(page.get_by_role("navigation").get_by_role("link").first).to_have_text("Attention 1")
    expect(page.get_by_label("Input", exact=True)).to_have_text(f"Room-1, please {MARKUP}")
    expect(page.locator("q")).to_have_text("It is the only one free.")
    expect(page.get_by_label("The change")).to_have_text("bookroomRoom-1")
    expect(page.get_by_role("button", name="Approve")).to_be_in_viewport()
    assert not overflows(page)
    click(page, "Approve")
    expect(page).to_have_title("Attention · Pengenuity")
    assert (served.settled(id)["status"], done) == ("completed", ["Room-1"])


def test_several_are_handled_at_once_but_not_one_that_was_answered_meanwhile(tab, served, waiting, done):
    ids = [waiting(number) for number in (1, 2, 3)]
    failed_run(served, "Order paper")
    page = tab("attention")
    page.get_by_label("Select all 4").check()
    click(page, "Edit first")  # approving it with the others would run what the card no longer shows
    expect(page.get_by_role("button", name="Approve 2")).to_be_visible()
    click(page, "Undo my edits")
    freeze(page)
    served.act(ids[1], "review", decision="reject")
    served.follow(ids[1])
    press(page, "Approve 3")
    expect(page.get_by_role("status")).to_contain_text("Done for 2 runs. Not for 1")
    press(page, "Dismiss 1")
    expect(page.locator("main")).to_contain_text("Nothing needs you")
    assert [served.settled(id)["status"] for id in ids] == ["completed"] * 3
    assert sorted(done) == ["Room-1", "Room-3"]


def test_what_is_typed_stays_while_more_arrives_and_a_choice_is_a_button(tab, served, waiting):
    waiting(1)
    page = tab("attention")
    page.get_by_label("Reason").fill("It is being")
    served.agent.add_procedure(ASKING, runbook="Sort the message.")
    asking = served.start("Sort the message.", input="The roof leaks")
    served.agent.teach("Book Oak", [("book", {"room": "Oak"}, "ok")], "Booked.")
    expect(page.locator(".question")).to_have_text("Is it urgent?")
    expect(page.get_by_label("Drafts").get_by_role("link")).to_have_count(1)
    page.keyboard.type(" painted")
    expect(page.get_by_label("Reason")).to_have_value("It is being painted")
    click(page, "no")
    expect(page.get_by_role("status")).to_have_text("Answered.")
    assert served.settled(asking)["answer"] == "no"
