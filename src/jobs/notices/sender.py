"""Sending one receiver its notices, until it takes them."""

import logging
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from sqlalchemy import delete, select, update

from ...errors import InputError, NotFoundError
from ...memory.store.store import Store
from ...runs import events as ev
from ...runs.journal import Journal
from ...settings.secrets import redact
from ...storage.schema import AnyRow
from ...system import clock
from ..routine import Routine
from ..tables import notices
from .outbox import receiver_of
from .wording import next_step, trouble_with

if TYPE_CHECKING:
    from apprise import Apprise

logger = logging.getLogger(__name__)
logging.getLogger("apprise").addHandler(logging.NullHandler())  # its messages may quote an address

_SENDING_SECONDS = 20  # after which another process may take a notice from one that has died
_LONGEST_WAIT_SECONDS = 300
_KEPT_DAYS = 7
_MOST_AT_ONCE = 5
_SERVED_AT = "web app's address"
_USUAL_ADDRESS = "http://127.0.0.1:8765"


def start_senders(store: Store, background: ExitStack) -> None:
    senders = [Sender(store, each.get_secret_value(), number) for number, each in enumerate(store.settings.notify, 1)]
    for sender in senders:
        background.callback(Routine("Sending notices", sender.send_due).close)


def note_web_address(store: Store, address: str) -> None:
    """For the links in notices, also in those that a worker sends."""
    with store.database.write() as connection:
        store.database.set_property(connection, "", _SERVED_AT, address)


def apprise_for(address: str, number: int) -> "Apprise":
    from apprise import Apprise, AppriseAsset

    apprise = Apprise(asset=AppriseAsset(app_id="Pengenuity", app_desc="Pengenuity", app_url="", image_url_mask=""))
    if not apprise.add(address):
        raise InputError(
            f"Bad setting notify: address {number} is not one that Apprise knows, such as json://HOST/PATH."
        )
    return apprise


class Sender:
    def __init__(self, store: Store, address: str, number: int) -> None:
        self._store, self._number = store, number
        self._apprise = apprise_for(address, number)
        self._ours = (notices.c.namespace == store.namespace, notices.c.receiver == receiver_of(address))

    def send_due(self) -> None:
        due = select(notices).where(*self._ours, notices.c.next_try <= time.time()).order_by(notices.c.key)
        with self._store.database.read() as connection:
            rows = connection.execute(due.limit(_MOST_AT_ONCE)).all()
        for row in filter(self._claim, rows):
            if not self._send(row):
                self._try_later(row)
                break
            self._remove(row)

    def _claim(self, row: AnyRow) -> bool:
        claiming = update(notices).where(notices.c.key == row.key, notices.c.attempts == row.attempts)
        claiming = claiming.values(attempts=row.attempts + 1, next_try=time.time() + _SENDING_SECONDS)
        with self._store.database.write(durable=False) as connection:
            return bool(connection.execute(claiming.returning(notices.c.key)).all())

    def _send(self, row: AnyRow) -> bool:
        from apprise import NotifyFormat, NotifyType

        body = self._about_run(row) if row.run else f"{row.text}\n{self._link('triggers')}"
        if body is None:
            return True
        # Told that it is text, Apprise escapes it for receivers that take HTML or Markdown.
        title = self._store.settings.agent.name
        return bool(self._apprise.notify(redact(body), title, NotifyType.WARNING, NotifyFormat.TEXT))

    def _about_run(self, row: AnyRow) -> str | None:
        """None if somebody has seen to it meanwhile."""
        try:
            run = Journal(self._store).load(row.run)
        except NotFoundError:
            return None
        has_gone_on = any(isinstance(event, ev.Started | ev.Reviewed) for event in run.events[row.event :])
        if has_gone_on or not (trouble := trouble_with(run)):
            return None
        link = self._link(f"runs/{run.id}")
        return f"The run {run.id} of the trigger {run.trigger} {trouble}\n{link}\n{next_step(run)}"

    def _link(self, page: str) -> str:
        with self._store.database.read() as connection:
            served_at = self._store.database.get_property(connection, "", _SERVED_AT)
        address = self._store.settings.web_url or served_at or _USUAL_ADDRESS
        return f"{address.rstrip('/')}/#/{page}?{urlencode({'namespace': self._store.namespace})}"

    def _try_later(self, row: AnyRow) -> None:
        if row.created_at < clock.days_ago(_KEPT_DAYS):
            logger.error("A notice is given up: address %d of `notify` has refused it for a week.", self._number)
            self._remove(row)
            return
        if not row.attempts:
            logger.warning("Address %d of `notify` did not take a notice, which will be sent again.", self._number)
        next_try = time.time() + min(2**row.attempts, _LONGEST_WAIT_SECONDS)
        with self._store.database.write(durable=False) as connection:
            connection.execute(update(notices).where(notices.c.key == row.key).values(next_try=next_try))

    def _remove(self, row: AnyRow) -> None:
        with self._store.database.write() as connection:
            connection.execute(delete(notices).where(notices.c.key == row.key))
