import json
import time

import httpx

from pengenuity.agent.runner import run_options
from pengenuity.memory.internals import settings_of, store_of
from pengenuity.runs import events as ev
from pengenuity.runs.journal import Journal

MARKUP = '<img src=x onerror="console.error(1)">'
FLOOR = '''def find_floor(room: str):
    """Which floor a room is on.

    Examples:
        Which floor is [Maple](room) on?
    """
    return floor_of(room=room)["floor"]
'''


def until(look, seconds=60):
    end = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < end, "It never happened."
        time.sleep(0.02)
    return seen


class Client(httpx.Client):
    def __init__(self, address, token):
        super().__init__(base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=60)
        self.link, self.token = f"{address}/#token={token}", token

    def start(self, goal, **fields):
        return self.post("/api/runs", json={"goal": goal, **fields}).json()["run_id"]

    def run(self, id):
        return self.get(f"/api/runs/{id}").json()

    def follow(self, id, **query):
        """Its events, once it has ended or paused."""
        lines = self.get(f"/api/runs/{id}/events", params=query).text.splitlines()
        return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]

    def settled(self, id):
        self.follow(id)
        return self.run(id)

    def act(self, id, action, **body):
        return self.post(f"/api/runs/{id}/{action}", json=body)


def failed_run(served, goal):
    with Journal(store_of(served.memory)).begin(goal, run_options(settings_of(served.memory))) as lease:
        lease.commit(ev.Ended(status="failed", reason="The supplier's site was down."))
    return lease.run.id


def freeze(page):
    """It learns of nothing by itself from here on, as a tab that was asleep."""
    page.evaluate("() => { for (let id = setTimeout(() => {}); id; id--) clearTimeout(id); setTimeout = () => 0; }")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=role == "button").first.click()


def press(page, name, role="button"):
    """Reach a control with Tab alone, and press Enter."""
    control = page.get_by_role(role, name=name).first
    control.wait_for()
    for _ in range(120):
        if control.evaluate("element => element === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {name}.")
