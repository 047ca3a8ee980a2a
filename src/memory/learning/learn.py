"""`learn`: the one way from a conversation to memories."""

import logging
from collections.abc import Sequence
from typing import Any

from ...models.gateway import Gateway
from ..records import new_id
from ..reports import Learned
from ..store.store import Store
from .extraction import extract
from .messages import Heard, store_heard

logger = logging.getLogger(__name__)

# Without the caller's callbacks, or this reply would appear in its stream of messages.
_UNSEEN: Any = {"config": {"callbacks": [], "tags": ["nostream"]}}


def learn(store: Store, heard: Sequence[Heard], gateway: Gateway | None, thread: str | None) -> Learned:
    group = new_id() if gateway else None
    turns = store_heard(store, heard, thread, group)
    learned = extract(store, gateway, group, _UNSEEN) if gateway and group else Learned()
    learned.turns = turns
    if learned.pending:
        logger.warning("Some facts are pending, and `pengenuity reflect` extracts them. %s", learned.pending)
    if turns:
        store.vectors.flush()  # until they are embedded, only keywords find them
    return learned
