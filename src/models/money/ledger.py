"""Every request that is made for a store, in a run or not."""

import logging
import uuid
from dataclasses import asdict, dataclass
from typing import Protocol

from sqlalchemy import func, insert, select

from ...errors import StorageError
from ...settings import Settings
from ...storage.database import Database
from ...system import clock
from ..request import Purpose
from ..tables import model_requests
from ..usage import Usage

logger = logging.getLogger(__name__)


class Store(Protocol):
    @property
    def settings(self) -> Settings: ...
    @property
    def database(self) -> Database: ...
    @property
    def namespace(self) -> str: ...


@dataclass(frozen=True)
class Ledger:
    database: Database
    namespace: str

    def add(self, model: str, usage: Usage, purpose: Purpose) -> None:
        row = {"namespace": self.namespace, "id": uuid.uuid4().hex, "at": clock.now(), "model": model}
        row |= asdict(purpose) | usage.model_dump(exclude={"model_calls"})
        try:
            with self.database.write(durable=False) as connection:
                connection.execute(insert(model_requests), row)
        except StorageError as error:  # the reply is paid for, and must not be lost as well
            logger.warning("A request to %s will be missing from `costs`. %s", model, error)

    def spent_today(self, trigger: str) -> float:
        """US dollars, since the user's midnight."""
        midnight = clock.local_now().replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        total = select(func.sum(model_requests.c.cost)).where(model_requests.c.at >= midnight)
        with self.database.read() as connection:
            return connection.scalar(total.filter_by(namespace=self.namespace, trigger=trigger)) or 0
