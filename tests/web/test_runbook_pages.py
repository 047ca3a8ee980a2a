import base64
import csv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.deposits import RUNBOOK, SOURCE, Desk, Models, case, reply
from tests.support.services import new_database
from tests.web.support import click, overflows, press, until

CASES = "loan;Decision\nL48;repay\nL150;keep\nL60;keep\n"
ROWS = "loan,decision\nL5,repay\nL200,keep\nL300,repay\n"


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def tools(desk):
    return desk.tools


@pytest.fixture
def models(served, server):
    server.script(scripted := Models())
    return scripted


@pytest.fixture
def built(served, models):
    models.drafts = [reply(SOURCE)]
    return served.agent.build(RUNBOOK, [case(48), case(90), case(150)])


def choose(part, name, text):
    part.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def sent(name, text):
    return {"name": name, "content": base64.b64encode(text.encode()).decode()}


def uploaded(served, procedure, name, text):
    """The list of its uploads, once this one has finished."""
    path = f"/api/runbooks/{procedure}/uploads"
    served.post(path, json={"rows": sent(name, text)}).raise_for_status()
    return until(lambda: (items := served.get(path).json()["items"])[0]["status"] == "finished" and items)


def build_of(served, started):
    path = f"/api/builds/{started.json()['id']}"
    return until(lambda: (build := served.get(path).json())["status"] != "working" and build)


@pytest.mark.browser
def test_a_runbook_is_written_built_on_a_table_and_tried(tab, models, desk):
    page = tab("runbooks")
    page.get_by_label("Runbook", exact=True).fill(RUNBOOK)
    choose(page, "may.csv", CASES)
    page.get_by_label("Decision", exact=True).check()
    press(page, "Build")
    expect(page.get_by_label("Build", exact=True)).to_contain_text("Nothing was stored")
    models.drafts = [reply(SOURCE, notes=["It says nothing of waived deposits."], contradicted=[3])]
    click(page, "Build")  # the table is still chosen
    expect(page.get_by_label("Build", exact=True)).to_contain_text("It says nothing of waived deposits.")
    cases = page.get_by_label("Cases", exact=True)
    expect(cases).to_contain_text("2 of 3 pass")
    expect(cases.get_by_label("Expected")).to_contain_text("keep")
    expect(cases.get_by_label("Got")).to_contain_text('repay(loan_id="L60", amount=60)')
    expect(page.get_by_label("Policy")).to_contain_text("It is a draft")
    page.get_by_label("Input to try").get_by_label("loan").fill("L12")
    page.keyboard.press("Enter")
    expect(page.get_by_label("It would answer")).to_contain_text('repay(loan_id="L12", amount=12)')
    page.set_viewport_size({"width": 360, "height": 740})
    assert (overflows(page), desk.repaid) == (False, [])


@pytest.mark.browser
def test_a_correction_shows_what_would_change_and_a_run_becomes_a_case(tab, served, models, built):
    run = served.agent.run(RUNBOOK, input={"loan": "L70"}).run_id
    models.drafts = [reply(SOURCE.replace("100", "50"), contradicted=[2])]
    page = tab(f"runs/{run}")
    click(page, "Correct its runbook")
    page.keyboard.type("The limit is 50 now.\n")
    build = page.get_by_label("Build", exact=True)
    expect(build.locator(".added")).to_have_text("+LIMIT = 50")
    expect(build.get_by_label("Before")).to_contain_text("repay")
    expect(build.get_by_label("Now")).to_contain_text("Changes nothing")
    assert served.get(f"/api/runbooks/{built.id}").json()["version"] == 1
    press(page, "The program is right")
    expect(page.get_by_label("Policy")).to_contain_text("The limit is 50 now.")
    expect(page.get_by_label("Cases", exact=True)).to_contain_text("4 of 4 pass")

    page.goto(f"{served.base_url}/#/runs/{served.agent.run(RUNBOOK, input={'loan': 'L80'}).run_id}")
    click(page, "Make a case of it")
    expect(page.get_by_label("The right answer").get_by_label("decision")).to_have_value("keep")
    models.drafts = [reply(SOURCE.replace("100", "50"), contradicted=[5])]
    page.get_by_label("The right answer").get_by_label("decision").fill("repay")
    expect(page.get_by_label("Its changes")).to_have_value("any")
    click(page, "Add the case")
    expect(build.get_by_label("Expected")).to_have_text("Expecteddecisionrepay")
    click(page, "Discard")
    expect(build).to_be_hidden()
    assert served.get(f"/api/runbooks/{built.id}").json()["version"] == 2


@pytest.mark.browser
def test_rows_are_uploaded_scored_and_downloaded_and_never_done_twice(tab, built, desk):
    rows = (page := tab(f"runbooks/{built.id}")).get_by_label("Rows", exact=True)
    for text, done in [(ROWS.removesuffix("L300,repay\n"), "2 of 2 right"), (ROWS, "2 rows had been done before")]:
        choose(rows, "june.csv", text)
        rows.get_by_label("decision").check()
        click(page, "Run the rows")
        expect(rows).to_contain_text(done)
    with page.expect_download() as download:
        click(page, "Download the results")
    results = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["loan"], row["decision"]) for row in results] == [("L5", "repay"), ("L200", "keep"), ("L300", "keep")]
    assert (download.value.suggested_filename, desk.repaid) == ("june-results.csv", ["L5"])


def test_an_upload_outlasts_a_restart_and_a_bad_one_leaves_nothing(served, serve, built, desk):
    path = f"/api/runbooks/{built.id}/uploads"
    refused = served.post(path, json={"rows": sent("june.csv", ROWS), "expect": ["verdict"]})
    assert refused.json()["detail"].startswith("june.csv")
    assert served.post(path, json={"rows": sent("../june.csv", ROWS)}).status_code == 422
    assert served.get(path).json()["items"] == []
    id = served.post(path, json={"rows": sent("june.csv", ROWS), "dry_run": True}).json()["id"]
    served.ending.close()
    again = serve()
    again.post(f"/api/uploads/{id}/resume")
    until(lambda: again.get(path).json()["items"][0]["status"] == "finished")
    assert (again.get(f"/api/uploads/{id}/results").text.count("completed"), desk.repaid) == (3, [])
    assert again.get(f"/api/uploads/{id}/results?namespace=other").status_code == 404


def test_a_renamed_copy_of_a_table_is_not_done_again(served, built, desk):
    uploaded(served, built.id, "june.csv", ROWS)
    [only] = uploaded(served, built.id, "june (1).csv", ROWS)
    assert (only["file"], desk.repaid) == ("june (1).csv", ["L5"])


def files_holding(text):
    return [path for path in Path("agent_data").rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.fixture(params=["SQLite", pytest.param("PostgreSQL", marks=pytest.mark.services)])
def database(request, monkeypatch):
    if request.param == "PostgreSQL":
        monkeypatch.setenv("AGENT_DATABASE_URL", new_database())


def test_erasing_reaches_the_uploads_that_hold_a_copy(database, served, built, desk):
    rows, path = "loan,note\nL5,ZK-2291\n", f"/api/runbooks/{built.id}/uploads"
    uploaded(served, built.id, "june.csv", rows)
    uploaded(served, built.id, "july.csv", "loan,note\nL6,QX-7713\n")
    note = served.memory.remember("The locker code is ZK-2291")
    assert served.memory.forget(note.id, purge=True, dry_run=True).totals["upload"] == {"deleted": 1}
    assert len(served.get(path).json()["items"]) == 2
    served.memory.forget(note.id, purge=True)
    assert ([each["file"] for each in served.get(path).json()["items"]], files_holding("ZK-2291")) == (["july.csv"], [])
    uploaded(served, built.id, "june.csv", rows)
    assert desk.repaid == ["L5", "L6"]
    served.memory.forget_all()
    assert files_holding("QX-7713") == []


def test_cleanup_drops_an_old_upload(days, served, built):
    [upload] = uploaded(served, built.id, "june.csv", ROWS)
    for age, status in [(89, 200), (2, 404)]:
        days(age)
        served.post("/api/memory/cleanup")
        assert served.get(f"/api/uploads/{upload['id']}/results").status_code == status


@pytest.mark.browser
def test_a_stale_tab_cannot_undo_a_correction(tab, served, models, built):
    page = tab(f"runbooks/{built.id}")
    click(page, "Edit")
    models.drafts = [reply(SOURCE.replace("100", "120"))]
    served.agent.correct(built.id, "Up to 120.")
    click(page, "Build again")
    expect(page.get_by_label("Policy").get_by_role("alert")).to_contain_text("has been changed meanwhile")


@pytest.mark.browser
def test_a_case_keeps_the_lines_of_its_answer(tab, served):
    source = 'def greet(input):\n    return {"reply": f"Dear {input},\\nWelcome."}\n'
    served.agent.add_procedure(source, runbook="Greet.")
    page = tab(f"runs/{served.agent.run('Greet.', input='Ann').run_id}")
    click(page, "Make a case of it")
    expect(page.get_by_label("The right answer").get_by_role("textbox")).to_have_value("Dear Ann,\nWelcome.")


def test_savings_name_the_writing_that_came_before_the_first_run(served, built):
    served.agent.run(RUNBOOK, input={"loan": "L7"})
    total = served.get("/api/savings").json()["total"]
    assert total["writing_tokens"] == -total["tokens_saved"] == built.usage.total_tokens > 0


def test_a_proposal_cannot_be_kept_over_a_later_decision(served, models, built):
    models.drafts = [reply(SOURCE.replace("100", "120"))]
    build = build_of(served, served.post(f"/api/runbooks/{built.id}/corrections", json={"note": "Up to 120."}))
    served.post(f"/api/procedures/{built.id}/retire", json={})
    assert (build["status"], served.post(f"/api/builds/{build['id']}/keep", json={}).status_code) == ("proposed", 409)


def test_a_case_that_the_program_passes_is_kept_at_once_and_only_once(served, models, built):
    path = f"/api/runs/{served.agent.run(RUNBOOK, input={'loan': 'L7'}).run_id}/case"
    for _ in range(2):
        build = build_of(served, served.post(path, json=served.get(path).json()))
        assert (build["status"], build["built"]["passed"], len(models.writing)) == ("kept", 4, 1)


def test_a_build_that_fails_says_why(served, models):
    build = build_of(served, served.post("/api/builds", json={"runbook": RUNBOOK}))
    assert (build["status"], "It takes a person." in build["error"]) == ("failed", True)
