import threading

import pytest
from playwright.sync_api import expect

from pengenuity.jobs.queue import consumer
from pengenuity.runs import events as ev
from tests.support.chat_server import call
from tests.support.scripts import solver
from tests.web.support import click, press

pytestmark = pytest.mark.browser


def test_a_conversation_by_keyboard(tab, server, done):
    server.script(solver(call("ask_user", question="Which room?"), call("book", room="Maple"), "Booked."))
    page = tab()
    page.keyboard.press("/")
    page.keyboard.type("Book a room")
    click(page, "Memory", "link")
    expect(page.locator("h1")).to_have_text("Memory")
    page.go_back()
    expect(page.get_by_label("Goal")).to_have_value("Book a room")
    page.get_by_label("Goal").press("Enter")
    expect(page.locator(".question")).to_have_text("Which room?")
    expect(page.get_by_label("Goal")).to_have_value("")
    page.get_by_label("Reply").fill("Maple")
    page.keyboard.press("Enter")
    press(page, "Approve")
    expect(page.locator(".answer").first).to_have_text("Booked.")
    expect(page.get_by_label("Run", exact=True)).to_contain_text("<img src=x")
    press(page, "Good answer")
    expect(page.get_by_role("button", name="Good answer")).to_have_attribute("aria-pressed", "true")

    server.script(solver("On floor 3."))
    page.get_by_label("Follow-up").fill("Where is it?")
    page.keyboard.press("Enter")
    expect(page.locator(".said")).to_have_text(["Book a room", "Maple", "Where is it?"])
    expect(page.locator(".turn").last.locator(".answer").first).to_have_text("On floor 3.")
    assert any("Booked." in request.text for request in server.requests if "Where is it?" in request.text)
    assert done == ["Maple"]


def test_an_approval_in_a_stale_tab_runs_nothing(tab, served, server, done):
    server.script(solver(call("book", room="Maple"), call("book", room="Cedar"), "Left it."))
    id = served.start("Book two rooms")
    first, second = tab(f"runs/{id}"), tab(f"runs/{id}")
    expect(second.get_by_label("Arguments")).to_contain_text("Maple")
    click(first, "Approve")
    expect(first.get_by_label("Arguments")).to_contain_text("Cedar")
    click(second, "Approve")
    expect(second.get_by_role("status")).to_contain_text("answered already")
    expect(second.get_by_label("Arguments")).to_contain_text("Cedar")
    second.get_by_label("Reason").fill("Cedar is being painted")
    second.keyboard.press("Enter")
    expect(second.locator(".answer").first).to_have_text("Left it.")
    assert done == ["Maple"]
    assert any("being painted" in result for request in server.requests for result in request.results)


def test_edited_arguments_keep_their_numbers_and_survive_mistakes(tab, served, server, done):
    server.script(solver(call("pay", account=1234567890123456789, extra={"rate": 1.0, "to": "Ann"}), "Paid."))
    page = tab(f"runs/{served.start('Pay Ann')}")
    arguments = page.get_by_label("Arguments")
    asked = arguments.input_value()
    expect(page.locator("dd")).to_contain_text(["account=1234567890123456789"])
    for mistake, problem in [(asked[:-1], "must be JSON"), (asked.replace("1234567890123456789", '"x"'), "account")]:
        arguments.fill(mistake)
        click(page, "Approve")
        expect(page.get_by_role("alert")).to_contain_text(problem)
    arguments.fill(asked.replace("Ann", "Bo"))
    click(page, "Approve")
    expect(page.locator(".answer").first).to_have_text("Paid.")
    assert repr(done) == "[(1234567890123456789, {'rate': 1.0, 'to': 'Bo'})]"


def test_a_dry_run_shows_its_plan_and_can_be_made_real(tab, done):
    page = tab()
    page.get_by_label("Goal").fill("Book a room")
    page.get_by_label("Dry run").check()
    click(page, "Run")
    expect(page.get_by_role("region", name="Plan").get_by_role("listitem")).to_have_text(['book(room="Maple")'])
    click(page, "Run it for real")
    expect(page.get_by_label("Arguments")).to_contain_text("Maple")
    assert done == []


def test_an_answer_streams_and_a_stop_shows_at_once(tab, served, server, monkeypatch):
    released = threading.Event()

    def hold_after_two_words(drafts, run_id, event, write=consumer._write_draft):
        write(drafts, run_id, event)
        if isinstance(event, ev.Token) and drafts[run_id] == "One two":
            released.wait(60)

    monkeypatch.setattr(consumer, "_write_draft", hold_after_two_words)
    server.script(solver("One two three"))
    page = tab(f"runs/{served.start('Count')}")
    expect(page.locator(".writing")).to_have_text("One two")
    click(page, "Stop")
    expect(page.locator(".turn .badge")).to_have_text("stopping")
    page.reload()
    expect(page.locator(".turn .badge")).to_have_text("stopping")
    released.set()
    expect(page.locator(".turn .badge")).not_to_have_text("stopping")
    expect(page.locator(".writing")).to_be_hidden()
