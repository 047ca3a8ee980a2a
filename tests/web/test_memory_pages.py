import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.web.support import MARKUP, click, press

pytestmark = pytest.mark.browser


@pytest.fixture
def sharing(configure):
    configure(shared={"team": "read"})


def test_a_memory_is_text_and_can_be_erased_for_good(tab, served):
    page = tab("memory")
    page.get_by_label("Text", exact=True).fill(MARKUP)
    click(page, "Remember")
    expect(page.locator(".answer")).to_have_text(MARKUP)
    for action in ("Pin", "Unpin", "Archive", "Restore", "Erase for good", "Back", "Erase for good"):
        press(page, action)
    assert served.memory.stats().active == 1
    click(page, "Erase")
    expect(page.get_by_label("Memories", exact=True)).to_contain_text("Nothing is remembered")
    assert (served.memory.stats().active, served.memory.stats().forgotten) == (0, 0)


def test_an_edit_in_a_stale_tab_shows_the_conflict(tab, served):
    id, longer = served.memory.remember("The key is in the hall").id, "The key is " + "far " * 40 + "away"
    first, second = tab(f"memory/{id}"), tab(f"memory/{id}")
    for page, text in [(first, longer), (second, "The key is lost")]:
        click(page, "Edit")
        page.get_by_label("Text", exact=True).fill(text)
    expect(first.get_by_role("button", name="Pin")).to_have_count(0)  # it would discard the edit
    click(first, "Save")
    expect(first.locator("ins").first).to_have_text(longer)
    click(second, "Save")
    expect(second.get_by_role("alert")).to_contain_text(longer)
    assert served.memory.get(id).text == longer
    click(second, "Save mine anyway")
    expect(second.locator(".answer")).to_have_text("The key is lost")


@pytest.mark.parametrize("width", [1280, 375])
def test_a_detail_opens_in_sight_and_the_list_stays(tab, served, width):
    served.memory.remember_many([{"text": f"Crate {number} is full", "kind": "episodic"} for number in range(45)])
    page = tab("memory")
    page.set_viewport_size({"width": width, "height": 700})
    click(page, "Show more")
    items = page.locator("a.item")
    expect(items).to_have_count(40)
    items.last.click()
    expect(page.locator(".answer")).to_be_in_viewport()
    click(page, "All memories", "link")
    expect(items.last).to_be_focused()
    expect(items.last).to_be_in_viewport()
    expect(items).to_have_count(40)


def test_a_tag_is_found_as_it_is_shown_or_typed(tab, served):
    served.memory.remember("The tap drips", tags=["home", "Repairs"])
    served.memory.remember("The printer jams", tags=["repairs"])
    page = tab("memory")
    expect(page.locator("a.item")).to_have_count(2)
    page.get_by_label("Tag", exact=True).fill("#Home, repairs")
    page.keyboard.press("Enter")
    expect(page.locator("a.item")).to_have_text([re.compile("The tap drips")])


@pytest.mark.parametrize("served", ["with an embedder"], indirect=True)
def test_a_search_says_that_nothing_matches(tab, served):
    served.memory.remember_many({"text": f"The red bicycle {n} stands in the shed behind the house"} for n in range(25))
    page = tab("memory?q=submarine+engine")
    expect(page.get_by_label("Memories", exact=True)).to_contain_text("Nothing matches")
    expect(page.get_by_role("button", name="Show more")).to_have_count(0)
    click(page, "Show the nearest anyway")
    expect(page.locator("a.item").first).to_contain_text("bicycle")


def test_a_shared_hit_opens_and_each_address_has_its_namespace(sharing, tab, served):
    theirs = served.memory.in_namespace("team").remember("The wifi is called Heron")
    assert served.get(f"/api/memory/{theirs.id}").json()["namespace"] == "team"
    page = tab("memory?q=wifi")
    click(page, "shared from team", "link")
    expect(page.locator(".answer")).to_have_text(theirs.text)
    expect(page.get_by_role("button", name="Forget")).to_have_count(0)
    click(page, "Open it there", "link")
    expect(page.get_by_role("button", name="Forget")).to_be_visible()
    click(page, "Priority", "link")
    expect(page).to_have_url(re.compile(r"#/priority\?namespace=team$"))
    expect(tab("priority?namespace=team").get_by_role("table")).to_contain_text("Heron")


def test_a_cleanup_takes_only_what_was_previewed(tab, served):
    old = [served.memory.remember(f"Crate {n} is full", "episodic", importance=0.4 + n / 10).id for n in range(2)]
    page = tab("settings")
    page.get_by_label("max entries").fill("1")
    click(page, "Save retention")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    click(page, "Priority", "link")
    click(page, "Preview cleanup")
    expect(page.locator("section", has_text="Cleanup").first).to_contain_text("Crate 0")
    served.memory.remember("A later note", importance=0.1)
    click(page, "Clean up 1 item")
    expect(page.get_by_role("status")).to_have_text("Cleaned up 1 item.")
    assert [hit["id"] for hit in served.get("/api/memory?status=archived").json()["items"]] == old[:1]


def test_the_previews_of_cleanup_and_erasing_show_all_that_goes(tab, served, days):
    served.memory.remember_many({"text": f"Crate {n} is full"} for n in range(230))
    days(200)
    page = tab("priority")
    click(page, "Preview cleanup")
    cleanup = page.locator("section", has_text="Cleanup").first
    expect(cleanup).to_contain_text("archive 230")
    cleanup.get_by_role("button", name="Show more").click()
    expect(cleanup.locator("tbody tr")).to_have_count(40)
    note = served.memory.remember("The locker code is ZK-2291")
    served.memory.learn([("assistant", f"Use ZK-2291 {MARKUP}")])
    page = tab(f"memory/{note.id}")
    press(page, "Erase for good")
    expect(page.get_by_role("dialog")).to_contain_text("memory: 1 deleted, 1 redacted")
    expect(page.get_by_role("dialog")).to_contain_text("Use ZK-2291 <")
    assert served.memory.get(note.id)


def test_the_profile_is_added_to_corrected_and_erased(tab, served):
    page = tab("profile")
    for text, group in [("I live in Turku", "About you"), ("Never book on Sundays", "Standing rules")]:
        page.get_by_label("It is a standing rule").set_checked(group == "Standing rules")
        page.get_by_label("Something about you").fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_role("region", name=group)).to_contain_text(text)
    page.get_by_role("region", name="About you").get_by_role("button", name="Correct").click()
    page.get_by_label("Text", exact=True).fill("I live in Oulu")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    press(page, "Erase")
    page.get_by_role("dialog").get_by_role("button", name="Erase").click()
    expect(page.get_by_role("status")).to_have_text("Erased for good.")
    assert served.memory.profile() == "About the user:\n- I live in Oulu"


def test_the_graph_shows_directions_and_keeps_its_labels_legible(tab, served):
    ladder, shed = served.memory.entity("Ladder"), served.memory.entity("Shed")
    served.memory.link(ladder.id, shed.id, "kept in")
    page = tab(f"graph/{shed.id}")
    expect(page.get_by_label("Legend")).to_contain_text("semantic")
    line, start = page.locator(".graph line"), page.locator(".graph [role=button]", has_text="Ladder").locator("> g")
    assert start.get_attribute("transform") == f"translate({line.get_attribute('x1')} {line.get_attribute('y1')})"
    for _ in range(5):
        click(page, "Zoom out")
    assert start.locator("text").bounding_box()["height"] >= 14


def test_a_growing_graph_refits_and_no_label_covers_another(tab, served):
    hub, far = served.memory.entity("Warehouse"), served.memory.entity("The loading dock behind the northern gate")
    served.memory.link(hub.id, far.id, "has")
    for number in range(12):
        served.memory.link(far.id, served.memory.entity(f"Pallet of spare parts {number}").id, "holds")
    page = tab(f"graph/{hub.id}")
    page.set_viewport_size({"width": 420, "height": 800})
    dock = page.locator(".graph [role=button]", has_text="loading dock")
    expect(dock.locator("title")).to_have_text(far.text)
    dock.locator("circle").click()
    expect(page.locator(".graph circle").nth(11)).to_be_attached()
    boxes = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"
    [frame], labels = (page.locator(which).evaluate_all(boxes) for which in (".graph", ".graph text:visible"))

    def touch(a, b):
        return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]

    assert all(touch(node, frame) for node in page.locator(".graph circle").evaluate_all(boxes))
    assert len(labels) > 2 and not any(touch(a, b) for a, b in combinations(labels, 2))
