import pytest
from playwright.sync_api import expect

from tests.web.support import FLOOR, MARKUP, click, press

pytestmark = pytest.mark.browser


def test_a_procedure_is_edited_under_its_tests_rolled_back_retired_and_approved(tab, served):
    served.agent.add_procedure(f"{FLOOR}    # {MARKUP}\n")
    served.agent.feedback(served.agent.run("Which floor is Cedar on?").run_id, "good")
    page = tab("learning")
    expect(page.get_by_label("Savings")).to_contain_text("100% of goals done by procedures")
    press(page, "find_floor", "link")
    detail, source = page.get_by_label("Procedure", exact=True), page.get_by_label("Source")
    expect(source.locator(".keyword")).to_have_text(["def", "return"])
    expect(source).to_contain_text(MARKUP)
    for part in ("Tests", "Runs"):
        expect(detail.get_by_label(part)).to_contain_text("Which floor is Cedar on?")

    press(page, "Edit")
    for edit, problem in [
        (FLOOR + "  )", "line 8"),
        (FLOOR.replace('floor_of(room=room)["floor"]', '"9"'), "its test"),
    ]:
        source.fill(edit)
        press(page, "Test and save")
        expect(page.get_by_role("alert")).to_contain_text(problem)
    source.fill(FLOOR.replace("room=room", "room=room.strip()"))
    press(page, "Test and save")
    expect(page.get_by_role("status")).to_have_text("Saved as version 2, with 1 test passing.")
    page.locator("summary", has_text="Version 2").click()
    expect(page.locator(".added:visible")).to_contain_text("room.strip()")
    page.locator("summary", has_text="Version 1").click()
    click(page, "Roll back to version 1")
    expect(source).not_to_contain_text("strip")

    press(page, "Retire")
    page.get_by_label("Reason").fill("We have moved")
    page.keyboard.press("Enter")
    expect(detail).to_contain_text("It is retired: We have moved.")
    press(page, "Approve")
    expect(page.get_by_label("Procedures").locator(".badge")).to_have_text("trusted")


def test_a_procedure_is_written_and_tried_from_its_form(tab, done):
    page = tab("learning")
    click(page, "Write one", "link")
    page.get_by_label("Source").fill(
        'def settle(account: int, day: date, mode: Literal["slow", "fast"], times: int = 2):\n'
        '    """Settle an account."""\n'
        '    pay(account=account, extra={"day": day.isoformat(), "mode": mode, "times": times})\n'
        '    return "Settled."\n'
    )
    click(page, "Test and save")
    page.get_by_label("account").fill("1234567890123456789")
    page.get_by_label("day").fill("2030-02-03")
    page.get_by_label("mode").select_option("fast")
    click(page, "Try it dry")
    planned = 'pay(account=1234567890123456789, extra={"day":"2030-02-03","mode":"fast","times":2})'
    expect(page.get_by_role("region", name="Plan")).to_contain_text(planned)
    click(page, "Run it for real")
    click(page, "Approve")
    expect(page.locator(".answer").first).to_have_text("Settled.")
    assert done == [(1234567890123456789, {"day": "2030-02-03", "mode": "fast", "times": 2})]


def test_a_link_that_is_followed_while_a_page_loads_wins(tab):
    page = tab("profile")
    page.evaluate("""() => {
      const read = Response.prototype.text;
      Response.prototype.text = async function () {
        const text = await read.call(this);
        if (this.url.includes("/namespaces")) [Response.prototype.text, location.hash] = [read, "#/settings"];
        return text;
      };
      location.hash = "#/runs";
    }""")
    expect(page.locator("h1")).to_have_text("Settings")


def test_no_page_overflows_a_narrow_screen(tab, served):
    memory = served.memory.remember("long" * 100, explicit=True)
    procedure = served.agent.add_procedure(f"{FLOOR}    # {'long' * 100}\n")
    run = served.agent.run(f"Which floor is {'A' * 80} on?").run_id
    page = tab()
    page.set_viewport_size({"width": 360, "height": 700})
    chosen = [f"memory/{memory.id}", f"learning/{procedure}", f"runs/{run}"]
    for address in [
        *chosen,
        "learning",
        "attention",
        "runbooks",
        "costs",
        "profile",
        "memory",
        "graph",
        "priority",
        "settings",
        "api",
        "runs",
    ]:
        page.goto(f"{served.base_url}/#/{address}")
        expect(page.locator("h1")).to_have_text(address.split("/")[0], ignore_case=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_the_second_of_two_saves_shows_the_first_and_loses_neither(tab, served):
    id = served.agent.add_procedure(FLOOR)
    page = tab(f"learning/{id}")
    click(page, "Edit")
    page.get_by_label("Source").fill(FLOOR.replace("room=room", "room=room.strip()"))
    served.agent.add_procedure(FLOOR.replace("room=room", "room=room.title()"))
    click(page, "Test and save")
    expect(page.get_by_role("alert")).to_contain_text("room.title()")
    assert "title()" in served.get(f"/api/procedures/{id}").json()["source"]
    click(page, "Save mine anyway")
    expect(page.get_by_role("status")).to_contain_text("Saved as version 3")


def test_an_old_tab_cannot_undo_a_retirement_and_an_archived_procedure_is_found(tab, served):
    id = served.agent.add_procedure(FLOOR)
    path = f"/api/procedures/{id}"
    served.post(f"{path}/retire", json={"reason": "First thoughts"})
    page = tab("learning")
    press(page, "find_floor", "link")
    expect(page.get_by_label("Procedure", exact=True)).to_contain_text("First thoughts")
    served.post(f"{path}/retire", json={"reason": "It is wrong"})
    press(page, "Approve")
    expect(page.get_by_role("status")).to_contain_text("has been changed meanwhile")
    assert served.get(path).json()["trust"] == "retired"

    served.memory.forget(id)
    page = tab("learning")
    page.locator("summary", has_text="Archived").click()
    press(page, "find_floor", "link")
    expect(page.get_by_label("Procedure", exact=True)).to_contain_text("It is archived")
