import threading

import pytest
from playwright.sync_api import expect

from pengenuity.jobs.queue import consumer
from pengenuity.runs import events as ev
from tests.support.chat_server import call, error
from tests.support.scripts import in_order, solver, together
from tests.web.support import MARKUP, click, failed_run, freeze, press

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
    expect(second.get_by_label("The change")).to_contain_text("Maple")
    freeze(second)
    click(first, "Approve")
    expect(first.get_by_label("The change")).to_contain_text("Cedar")
    click(second, "Approve")
    expect(second.get_by_role("status")).to_contain_text("answered already")
    expect(second.get_by_label("The change")).to_contain_text("Cedar")
    second.get_by_label("Reason").fill("Cedar is being painted")
    second.keyboard.press("Enter")
    expect(second.locator(".answer").first).to_have_text("Left it.")
    assert done == ["Maple"]
    assert any("being painted" in result for request in server.requests for result in request.results)


def test_edited_arguments_keep_their_numbers_and_survive_mistakes(tab, served, server, done):
    server.script(solver(call("pay", account=1234567890123456789, extra={"rate": 1.0, "to": "Ann"}), "Paid."))
    page = tab(f"runs/{served.start('Pay Ann')}")
    click(page, "Edit first")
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


def test_a_dry_run_keeps_its_tick_shows_its_plan_and_can_be_made_real(tab, done):
    page = tab()
    page.get_by_label("Goal").fill("Book a room")
    page.get_by_label("Dry run").check()
    click(page, "Run")
    expect(page.get_by_role("region", name="Plan")).to_be_visible()
    page.get_by_label("Goal").fill("Book another room")  # the tick is still there, from the last goal
    page.reload()
    expect(page.get_by_label("Goal")).to_have_value("Book another room")
    expect(page.get_by_label("Dry run").first).to_be_checked()
    expect(page.get_by_role("region", name="Plan").get_by_role("listitem")).to_have_text(['book(room="Maple")'])
    click(page, "Run it for real")
    expect(page.get_by_label("The change")).to_contain_text("Maple")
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


def test_steps_show_each_result_with_its_call_and_tick_their_tasks(tab, served, server):
    reads = together(("floor_of", {"room": "Oak"}), ("floor_of", {"room": "Walnut"}))
    snippet = call("run_code", source='floor_of(room="Ash")')
    moves = in_order(reads, "Both are found.", snippet, *["All three are found."] * 2)
    server.script(lambda request: {"tasks": ["Find two", "Find one"]} if request.wants("tasks") else moves(request))
    id = served.start("Find the floors", plan=True)
    served.follow(id)
    page = tab(f"runs/{id}")
    expect(page.locator(".answer").first).to_have_text("All three are found.")
    expect(page.locator(".call", has_text="Oak")).to_contain_text("floor-3")
    expect(page.locator(".call", has_text="Walnut")).to_contain_text("floor-6")
    expect(page.locator(".call", has_text="Ash")).to_be_hidden()
    expect(page.locator("[data-status]")).to_have_text(["✓ Find two", "✓ Find one"])
    expect(page.get_by_label("Run", exact=True).get_by_text("All three are found.")).to_have_count(1)


def test_markdown_is_rendered_and_markup_stays_text(tab, served, server):
    links = "[safe](https://example.com/a) [bad](javascript:alert(1)) ![image](/static/icon.svg)"
    server.script(solver(f"**Bold** {MARKUP} {links}\n\n| A | B |\n|---|---|\n| 1 | `2` |\n\n3. three"))
    id = served.start("Write it up", input={"note": f"**{MARKUP}**"})
    answer = (page := tab(f"runs/{id}")).locator(".answer .markdown")
    expect(answer.locator("strong")).to_have_text("Bold")
    expect(answer).to_contain_text(MARKUP)
    expect(answer.locator("td")).to_have_text(["1", "2"])
    expect(answer.locator("ol")).to_have_attribute("start", "3")
    expect(answer.locator("a")).to_have_text(["safe"])
    expect(page.locator("main img")).to_have_count(0)
    expect(page.get_by_label("Input", exact=True)).to_contain_text(f"**{MARKUP}**")


def test_seven_live_tabs_all_answer_and_follow_to_the_end(tab, served, server):
    released = threading.Event()
    server.script(lambda request: released.wait(120) and solver("A line.\n\n" * 80))
    id = served.start("Wait")
    pages = [tab(f"runs/{id}") for _ in range(7)]
    expect(pages[-1].locator(".activity")).to_contain_text("Waiting for the model")
    for page in pages[:-1]:
        page.close()
    released.set()
    expect(pages[-1].get_by_role("button", name="Good answer")).to_be_in_viewport()
    expect(pages[-1].locator("a.item .badge")).to_have_text("completed")


def test_a_rate_limit_is_named_and_a_question_can_be_cancelled(tab, served, server):
    server.script(error(429, headers={"Retry-After": "40"}))
    page = tab(f"runs/{served.start('Book a room')}")
    expect(page.locator(".activity")).to_contain_text("is limiting requests. Trying again in")
    server.script(solver(call("ask_user", question="Which room?")))
    for action in ("Stop", "Resume", "Cancel the run", "Yes, cancel"):
        click(page, action)
    expect(page.locator(".turn .badge")).to_have_text("cancelled")
    expect(page.get_by_label("Reply")).to_have_count(0)


def test_runs_are_filtered_with_counts_and_a_failure_is_retried(tab, served, server):
    served.follow(served.start("Book a room"))
    failed_run(served, "Order paper")
    page = tab()
    statuses = page.get_by_role("group", name="Status").get_by_role("link")
    expect(statuses).to_have_text(["all 2", "needs you 1", "failed 1"])
    press(page, "failed 1", "link")
    expect(page.locator("a.item")).to_contain_text(["Order paper"])
    expect(page.locator("a.item")).to_have_count(1)
    server.script(solver("Ordered."))
    click(page, "Order paper", "link")
    click(page, "Try again")
    expect(page.locator(".answer").first).to_have_text("Ordered.")
    expect(statuses).to_have_text(["all 2", "needs you 1", "failed 0", "completed 1"])
    page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(statuses).to_have_text(["all 0", "failed 0"])


def test_a_page_outlasts_a_restart_and_names_the_tools_that_are_gone(tab, served, serve, tools, done):
    id = served.start("Book a room")
    page, port = tab(f"runs/{id}"), served.base_url.port
    expect(page.get_by_label("The change")).to_contain_text("Maple")
    served.ending.close()
    expect(page.locator("#trouble")).to_contain_text("does not answer")
    lacking = serve(port=port, tools=tools[1:])
    click(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("lacking here: book")
    lacking.ending.close()
    serve(port=port)
    click(page, "Approve")
    expect(page.locator(".answer").first).to_have_text("Booked.")
    expect(page.locator("#trouble")).to_be_hidden()
    assert done == ["Maple"]
