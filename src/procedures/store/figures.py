"""The one account of what procedures have done and saved. Their own figures and the savings page are sums of it."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, insert, select, update

from ...memory.records import new_id
from ...system import clock
from ..tables import figures


class Figures(BaseModel):
    runs: int = 0
    hand_overs: int = 0
    wrong: int = 0
    """Runs whose answer failed a check or was rated bad."""
    seconds: float = 0
    tokens_saved: int = 0
    """Against the run that a model made alone, less what writing, routing and reviews have cost."""
    writing_tokens: int = 0

    @property
    def successes(self) -> int:
        return max(self.runs - self.hand_overs - self.wrong, 0)


class Entry(Figures):
    """One procedure's part in a run, or one piece of writing."""

    entry: str = Field(default_factory=new_id)
    id: str = ""
    """Of the procedure. Writing that led to none has none."""
    run: str | None = None
    at: datetime = Field(default_factory=clock.now)

    @classmethod
    def of_writing(cls, tokens: int, *, run: str | None = None, id: str = "") -> "Entry":
        return cls(id=id, run=run, writing_tokens=tokens, tokens_saved=-tokens)


class Account:
    """A namespace's entries, inside the caller's transaction."""

    def __init__(self, connection: Connection, namespace: str) -> None:
        self._connection, self._namespace = connection, namespace
        self._ours = figures.c.namespace == namespace

    def add(self, *entries: Entry) -> None:
        if entries:
            self._connection.execute(insert(figures), [{"namespace": self._namespace, **dict(e)} for e in entries])

    def correct(self, entries: Iterable[Entry]) -> None:
        """After a verdict. A run that was never counted stays so."""
        for each in entries:
            corrected = update(figures).values(wrong=each.wrong, tokens_saved=each.tokens_saved)
            self._connection.execute(corrected.where(self._ours, figures.c.entry == each.entry))

    def charge_writing(self, run: str, id: str) -> None:
        """What this run has spent on writing was for this procedure."""
        self._connection.execute(update(figures).filter_by(namespace=self._namespace, run=run, id="").values(id=id))

    def writing_in(self, run: str) -> int:
        query = select(func.sum(figures.c.writing_tokens)).where(self._ours, figures.c.run == run)
        return int(self._connection.scalar(query) or 0)

    def since(self, moment: datetime) -> list[Entry]:
        rows = self._connection.execute(select(figures).where(self._ours, figures.c.at >= moment))
        return [Entry.model_validate(row) for row in rows.mappings()]

    def sums(self, id: str | None = None) -> dict[str, Figures]:
        """By procedure: of this one, or of all."""
        added = (func.sum(figures.c[name]).label(name) for name in Figures.model_fields)
        query = select(figures.c.id, *added).where(self._ours).group_by(figures.c.id)
        rows = self._connection.execute(query.where(figures.c.id == id) if id else query)
        return {row["id"]: Figures.model_validate(row) for row in rows.mappings()}
