"""Programs written ahead of need, by upkeep, which has a model and no tools."""

import logging

from ...errors import ProviderError
from ...memory.store.store import Store
from ...models.errors import ContextError, ReplyError
from ...models.gateway import Gateway
from ...models.usage import Usage
from ..runtime.asking import Model
from ..store.figures import Entry
from ..store.known_tools import known_tools
from ..store.library import Library
from ..store.overview import summary
from .attempts import write_ahead
from .author import Author

logger = logging.getLogger(__name__)

_MOST_A_PASS = 10


def write_procedures(store: Store, gateway: Gateway) -> list[str]:
    """Returns a line for each. What writing one has cost is set against what it saves."""
    library, spent, written = Library(store), list[Usage](), []
    model = Model(gateway, lambda: {"on_usage": spent.append})
    if not model.is_capable:
        return []

    def charge(id: str) -> None:
        if tokens := sum(each.total_tokens for each in spent):
            library.count(Entry.of_writing(tokens, id=id))
        spent.clear()

    try:
        for procedure in write_ahead(Author(model.write, known_tools(store), library), _MOST_A_PASS):
            charge(procedure.id)
            written.append(summary(library, procedure))
    except (ReplyError, ContextError, ProviderError) as error:
        logger.warning("No more procedures are written in this pass. %s", error)
    charge("")
    return written
