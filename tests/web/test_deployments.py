"""The pages on each kind of store, index and embedder."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from pengenuity.errors import ProviderError
from tests.support.embeddings import WordEmbeddings
from tests.support.http import Server
from tests.support.services import new_database
from tests.support.upstash import TOKEN, Upstash
from tests.web.support import click, failed_run, until

pytestmark = pytest.mark.browser


@pytest.fixture
def upstash():
    with Server(Upstash()) as server:
        yield server


@pytest.fixture
def embedder():
    return WordEmbeddings()


@pytest.fixture
def served(request, serve, monkeypatch, configure, upstash, embedder):
    if request.param == "PostgreSQL":
        monkeypatch.setenv("AGENT_DATABASE_URL", new_database())
    elif request.param == "Upstash":
        configure(vector_memory={"upstash_url": upstash.url, "upstash_token": TOKEN})
    return serve(embeddings=None if request.param == "MiniLM" else embedder)


@pytest.mark.parametrize(
    "served", [pytest.param("PostgreSQL", marks=pytest.mark.services), "MiniLM", "Upstash"], indirect=True
)
def test_a_run_is_approved_and_what_it_learned_is_on_every_page(request, tab, served, done):
    served.start("Book a room")
    failed_run(served, "Order paper")
    page = tab("attention")
    click(page, "Approve")
    until(lambda: served.get("/api/runs/counts").json()["completed"])
    for address, text in [
        ("runs?status=completed&since=2020-01-01", "Book a room"),
        ("costs", "By procedure"),
        ("runbooks", "No runbooks yet"),
        ("learning", "goals solved"),
        ("memory?q=which+floor+is+Maple+on", "Room Maple is on floor 3"),
        ("graph", "Room Maple"),
        ("priority", "Room Maple"),
    ]:
        page.goto(f"{served.base_url}/#/{address}")
        expect(page.locator("main")).to_contain_text(text)
    click(page, "Settings", "link")
    expect(page.locator("dl")).to_contain_text(request.node.callspec.params["served"], ignore_case=True)
    click(page, "Sync Vector")
    expect(page.get_by_role("status")).to_have_text("The vector index is up to date.")
    assert done == ["Maple"]


@pytest.mark.parametrize("served", ["Upstash"], indirect=True)
def test_settings_can_be_mended_while_the_health_cannot_be_read(tab, served, monkeypatch):
    def refuse(memory):
        raise ProviderError("The embedder refuses the key.")

    monkeypatch.setattr("pengenuity.Memory.stats", refuse)
    page = tab("settings")
    expect(page.locator("main")).to_contain_text("The embedder refuses the key.")
    page.get_by_label("log days").fill("999999")
    click(page, "Save retention")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    assert served.post("/api/memory/cleanup").status_code == 200
    click(page, "Remove the upstash token")
    click(page, "Remove")
    expect(page.get_by_label("upstash token")).to_have_attribute("placeholder", "Not set")
    assert TOKEN not in Path("agent_data/config.yaml").read_text()
