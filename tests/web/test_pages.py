import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium_page
from tests.web.conftest import MARKUP

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)


@pytest.fixture
def page(served):
    errors = []
    with chromium_page() as page:
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(served.link)
        yield page
    assert errors == []


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=role == "button").first.click()


def test_from_a_goal_to_its_fact_and_a_cleanup(page, served):
    page.get_by_label("Goal").fill("Book a room")
    page.keyboard.press("Enter")
    click(page, "Approve")
    expect(page.locator(".answer")).to_have_text("Booked.")
    expect(page.get_by_label("Run", exact=True)).to_contain_text("<img src=x")

    click(page, "Memory", "link")
    page.get_by_label("Search memories").fill("Which floor is Maple on?")
    page.get_by_label("Kind").select_option("semantic")
    expect(page.get_by_label("Memories", exact=True).locator(".item")).to_have_count(1)
    click(page, "Why: keywords", "link")
    click(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    click(page, "book(", "link")
    expect(page.locator(".answer")).to_contain_text("gave")
    page.locator("dd").get_by_role("link", name="Book a room", exact=True).click()
    click(page, "Good answer")

    click(page, "Learning", "link")
    expect(page.locator("li", has_text="book(room='Maple')")).to_be_visible()
    click(page, "Settings", "link")
    page.get_by_label("max entries").fill("1")
    click(page, "Save retention")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    click(page, "Priority", "link")
    click(page, "Preview cleanup")
    expect(page.locator("section", has_text="Cleanup").first).to_contain_text("over the limit of 1")
    expect(page.locator("section", has_text="Cleanup").first).not_to_contain_text("Room Maple is on floor 3")


def test_memories_are_text_and_the_graph_expands(page, served):
    click(page, "Memory", "link")
    page.get_by_label("Text", exact=True).fill(MARKUP)
    click(page, "Remember")
    expect(page.locator(".answer")).to_have_text(MARKUP)
    click(page, "Archive")
    click(page, "Restore")
    click(page, "See in the graph", "link")
    expect(page.locator(".graph [role=button]")).to_have_count(1)
    click(page, "API", "link")
    expect(page.get_by_text("/api/memory/cleanup")).to_be_visible()


def test_no_page_overflows_a_narrow_screen(page, served):
    served.post("/api/memory", json={"text": "long" * 100})
    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("Memory", "Graph", "Learning", "Priority", "Settings", "Runs"):
        click(page, name, "link")
        expect(page.locator("h1")).to_have_text(name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
