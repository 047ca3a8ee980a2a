import re
import threading
from contextlib import ExitStack
from functools import partial

import pytest
import uvicorn
from playwright.sync_api import expect

from pengenuity import Agent, AgentTool, Memory
from pengenuity.agent.runner import run_options
from pengenuity.jobs.service import Service
from pengenuity.memory.internals import settings_of
from pengenuity.web.app import create_app
from tests.support.browser import chromium_page
from tests.support.chat_server import call
from tests.support.embeddings import WordEmbeddings
from tests.support.scripts import solver
from tests.web.support import MARKUP, Client, until

expect.set_options(timeout=30_000)
_REFUSED = re.compile(r"status of (4..|503)|net::ERR_CONNECTION")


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
def hanging(server):
    """The model replies only once this is set."""
    released = threading.Event()
    server.script(lambda request: released.wait(60) and solver("Done."))
    yield released
    released.set()


@pytest.fixture
def serve(server, tools):
    """Starts the app in this process, which is quicker than `pengenuity serve`, and gives a client of it."""
    server.script(solver(call("book", room="Maple"), "Booked.", facts=["Room Maple is on floor 3"]))
    endings = ExitStack()

    def start(*, embeddings="none", tools=tools, port=0):
        memory = Memory(embeddings=embeddings)
        service = Service(memory, tools, run_options(settings_of(memory))).__enter__()
        http = uvicorn.Server(uvicorn.Config(create_app(service, "test-token"), port=port, log_config=None, ws="none"))
        thread = threading.Thread(target=http.run, daemon=True)
        thread.start()
        until(lambda: http.started)
        client = Client(f"http://127.0.0.1:{http.servers[0].sockets[0].getsockname()[1]}", "test-token")
        client.memory, client.agent = memory, Agent(tools=tools, memory=memory)
        client.ending = endings.enter_context(ExitStack())
        for end in (
            memory.close,
            thread.join,
            partial(setattr, http, "should_exit", True),
            service.close,
            client.close,
        ):
            client.ending.callback(end)
        return client

    with endings:
        yield start


@pytest.fixture
def served(serve, request):
    return serve(embeddings=WordEmbeddings() if getattr(request, "param", None) == "with an embedder" else "none")


@pytest.fixture(scope="package")
def browser():
    """Not for the session: Playwright holds this thread's event loop, which other packages' tests need."""
    with chromium_page() as page:
        yield page.context.browser


@pytest.fixture
def tab(browser, served):
    """Opens a tab at an address of the app. A script's error fails the test; a refused request does not."""
    unlocked = {"origin": str(served.base_url), "localStorage": [{"name": "token", "value": served.token}]}
    errors, context = [], browser.new_context(storage_state={"origins": [unlocked]})
    context.on("weberror", lambda failure: errors.append(failure.error.stack))
    context.on("console", lambda m: m.type == "error" and not _REFUSED.search(m.text) and errors.append(m.text))

    def open_at(address="runs"):
        page = context.new_page()
        page.goto(f"{served.base_url}/#/{address}")
        expect(page.locator("h1")).to_have_text(address.split("/")[0].split("?")[0], ignore_case=True)
        return page

    yield open_at
    context.close()
    assert errors == []
