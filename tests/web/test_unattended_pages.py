import pytest
from playwright.sync_api import expect

from tests.web.support import click, overflows, press

pytestmark = pytest.mark.browser


@pytest.fixture
def served(serve, configure):
    configure(
        triggers={"nightly": {"cron": "0 2 1 1 *", "goal": "Book a room"}},
        chat={"prices": {"input": 2000, "output": 8000}},
    )
    return serve()


def test_a_trigger_is_fired_paused_and_resumed_and_its_cost_is_plotted(tab, served, done):
    page = tab("triggers")
    page.set_viewport_size({"width": 360, "height": 740})
    nightly = page.get_by_role("article", name="nightly")
    expect(nightly).to_contain_text("NextJan 1")
    press(page, "Fire now")
    expect(nightly).to_contain_text("needs you")
    assert not overflows(page)
    press(page, "Pause")
    expect(page).to_have_title("(2) Triggers · Pengenuity")
    click(page, "all its runs", "link")
    expect(page.get_by_label("Trigger", exact=True)).to_have_value("nightly")
    expect(page.locator("a.item")).to_contain_text("from nightly")

    click(page, "Attention", "link")
    click(page, "Resume")
    click(page, "Approve")
    expect(page.locator("main")).to_contain_text("Nothing needs you")
    [run] = served.get("/api/runs").json()["items"]
    spent = served.settled(run["run_id"])["usage"]["cost"]
    click(page, "Costs", "link")
    expect(page.get_by_label("By trigger")).to_contain_text(f"nightly 1 run${spent:.2f}")
    expect(page.locator(".bar")).to_have_count(1)
    assert (spent > 0.1, overflows(page), done) == (True, False, ["Maple"])


def test_a_notices_link_opens_its_run_once_the_token_is_given(browser, served):
    id = served.start("Book a room")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{served.base_url}/#/runs/{id}?namespace={served.memory.namespace}")
        page.get_by_label("Token").fill("stale")
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("not the server's")
        context.new_page().goto(served.link)
        expect(page.get_by_label("The change")).to_contain_text("Maple")
