"""How the rest of the package reaches what lies behind a `Memory`. It imports nothing heavy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..settings import Settings
    from .store.store import Store


class HoldsStore:
    """Holds a store without offering it to users."""

    _store: "Store"


def store_of(memory: HoldsStore) -> "Store":
    return memory._store  # noqa: SLF001  (the one way in)


def settings_of(memory: HoldsStore) -> "Settings":
    return store_of(memory).settings
