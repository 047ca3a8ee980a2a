"""Each row's key, by which it gets one run and no more: its content, its count among equal rows, and its likeness."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import select

from ...errors import NotFoundError
from ...formats.text import digest
from ...memory.store.store import Store
from ...runs.journal import Journal
from ..tables import run_keys
from .identity import Identity
from .likeness import Likeness
from .rows import Row, Rows

logger = logging.getLogger(__name__)


def keyed_rows(store: Store, identity: Identity, rows: Rows) -> Iterator[tuple[str, Row]]:
    """A new row takes the key of one that has left the file, if it is only that one in another spelling."""
    of_batch = (run_keys.c.namespace == store.namespace, run_keys.c.scope == identity.scope)
    with store.database.read() as connection:
        stored = connection.execute(select(run_keys.c.digest, run_keys.c.run).where(*of_batch))
        known = {key.partition(" ")[0]: (key, run) for key, run in stored}
    gone = dict(known)
    for name, _, _ in _named(rows, identity.key_columns) if known else ():
        gone.pop(name, None)
    departed, respelt = _Departed(Journal(store), gone.values()), 0
    for name, cells, row in _named(rows, identity.key_columns):
        if name in known:
            yield known[name][0], row
            continue
        likeness = Likeness.of(cells)
        key = departed.take(likeness)
        respelt += key is not None
        yield key or f"{name} {likeness}", row
    if respelt:
        logger.warning("Rows that differ from earlier ones only in spelling, and do not run again: %d.", respelt)


def _named(rows: Rows, columns: Sequence[str]) -> Iterator[tuple[str, list[str], Row]]:
    """Equal rows are counted, so each has a name of its own."""
    seen: Counter[int] = Counter()
    for row in rows:
        cells = [row.identity.get(name, "") for name in columns]
        content = digest(*cells, length=32)
        seen[number := int(content, 16)] += 1
        yield f"{content}-{seen[number]}", cells, row


class _Departed:
    """The keys and runs of rows that are no longer there as they were."""

    def __init__(self, journal: Journal, keys: Iterable[tuple[str, str]]) -> None:
        self._journal = journal
        self._keys: dict[Likeness, list[tuple[str, str]]] = defaultdict(list)
        self._by_gist: dict[str, dict[tuple[bool, ...], set[Likeness]]] = defaultdict(lambda: defaultdict(set))
        for key, run in sorted(keys):
            likeness = Likeness.parse(key.partition(" ")[2])
            self._keys[likeness].append((key, run))
            self._by_gist[likeness.gist][likeness.left_open].add(likeness)

    def take(self, likeness: Likeness) -> str | None:
        groups = self._by_gist.get(likeness.gist, {})
        # Of those that leave the same details open, only an equal one fits.
        others = (each for left_open, group in groups.items() if left_open != likeness.left_open for each in group)
        for each in (likeness, *sorted(filter(likeness.fits, others))):
            while keys := self._keys.get(each):
                key, run = keys.pop()
                if not self._came_to_nothing(run):
                    return key
        return None

    def _came_to_nothing(self, run_id: str) -> bool:
        """Then its spelling may have been the cause, and the new one gets its turn."""
        try:
            run = self._journal.load(run_id)
        except NotFoundError:
            return False
        return run.status == "failed" and not any(step.begun and not step.decided.read_only for step in run.steps)
