import re
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.chat_server import call
from tests.support.cli import COMMAND
from tests.support.scripts import solver

MARKUP = '<img src=x onerror="console.error(1)">'
TOOLS = f"""
from pengenuity import AgentTool
_booking = lambda room: {{"booked": room, "floor": 3, "note": {MARKUP!r}}}
book = AgentTool("book", _booking, "Book a room.", user_permission_required=True)
"""


@pytest.fixture
def served(server, monkeypatch):
    """A client of `pengenuity serve`, with the link that it printed as `link`."""
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    server.script(solver(call("book", room="Maple"), "Booked.", facts=["Room Maple is on floor 3"]))
    Path("tools.py").write_text(TOOLS)
    with subprocess.Popen(
        [COMMAND, "serve", "--port", "0", "--tools", "tools.py"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            link, address, token = re.search(r"((http\S+)/#token=(\S+))", process.stdout.readline()).groups()
            with httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=60) as client:
                client.link, client.token = link, token
                yield client
        finally:
            process.terminate()
