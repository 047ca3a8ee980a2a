import threading
from functools import partial

import pytest
import uvicorn
from playwright.sync_api import expect

from pengenuity import Agent, AgentTool, Memory
from pengenuity.agent.runner import run_options
from pengenuity.jobs.service import Service
from pengenuity.memory.handle import settings_of
from pengenuity.web.app import create_app
from tests.support.browser import chromium_page
from tests.support.chat_server import call
from tests.support.embeddings import WordEmbeddings
from tests.support.scripts import solver
from tests.web.support import MARKUP, Client, until

expect.set_options(timeout=30_000)


@pytest.fixture
def done():
    """The side effects that have run."""
    return []


@pytest.fixture
def tools(done):
    def book(room: str):
        done.append(room)
        return {"booked": room, "floor": 3, "note": MARKUP}

    def pay(account: int, extra: dict):
        done.append((account, extra))
        return "paid"

    def floor_of(room: str):
        return {"floor": f"floor-{len(room)}"}

    return [
        AgentTool("book", book, "Book a room.", user_permission_required=True),
        AgentTool("pay", pay, "Pay into an account.", user_permission_required=True),
        AgentTool("floor_of", floor_of, "A room's floor.", read_only=True),
    ]


@pytest.fixture
def serve(server, tools):
    """Starts the app in this process, which is quicker than `pengenuity serve`, and gives a client of it."""
    server.script(solver(call("book", room="Maple"), "Booked.", facts=["Room Maple is on floor 3"]))
    endings = []

    def start(*, embeds=False):
        memory = Memory(embeddings=WordEmbeddings() if embeds else "none")
        service = Service(memory, tools, run_options(settings_of(memory))).__enter__()
        http = uvicorn.Server(uvicorn.Config(create_app(service, "test-token"), port=0, log_config=None, ws="none"))
        thread = threading.Thread(target=http.run, daemon=True)
        thread.start()
        until(lambda: http.started)
        client = Client(f"http://127.0.0.1:{http.servers[0].sockets[0].getsockname()[1]}", "test-token")
        client.memory, client.agent = memory, Agent(tools=tools, memory=memory)
        endings.extend(
            [client.close, service.close, partial(setattr, http, "should_exit", True), thread.join, memory.close]
        )
        return client

    yield start
    for end in endings:
        end()


@pytest.fixture
def served(serve, request):
    return serve(embeds=getattr(request, "param", None) == "with an embedder")


@pytest.fixture(scope="module")
def browser():
    with chromium_page() as page:
        yield page.context.browser


@pytest.fixture
def tab(browser, served):
    """Opens a tab at an address of the app. A script's error fails the test; a refused request does not."""
    errors, context = [], browser.new_context()
    context.on("weberror", lambda failure: errors.append(failure.error.stack))
    context.on("console", lambda m: m.type == "error" and "status of 4" not in m.text and errors.append(m.text))

    def open_at(address="runs"):
        page = context.new_page()
        page.goto(served.link)
        expect(page.locator("h1")).to_have_text("Runs")
        page.goto(f"{served.base_url}/#/{address}")
        expect(page.locator("h1")).to_have_text(address.split("/")[0].split("?")[0], ignore_case=True)
        return page

    yield open_at
    context.close()
    assert errors == []
