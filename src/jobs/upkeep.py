"""The upkeep that may use a chat model, and one whole pass over a store."""

from dataclasses import replace

from ..memory.actions import Actions
from ..memory.learning.reflecting import reflect_with
from ..memory.store.store import Store
from ..memory.upkeep.cleanup import cleanup
from ..memory.upkeep.reflect import Reflection, reflect
from ..models.gateway import Gateway
from ..procedures.writing.ahead import write_procedures
from ..storage.housekeeping import optimise


def is_chosen(gateway: Gateway, name: str | None) -> bool:
    """Whether the user set a model, as against the local one that stands in for none."""
    return bool(name) or not gateway.profile.small


def reflect_and_extract(store: Store, model: str | None = None) -> Reflection:
    """With no model set, the local one retries extractions if it is on disk already, and does nothing else."""
    gateway = Gateway.of(store, model)
    Actions(store).flush()
    if is_chosen(gateway, model or store.settings.model):
        return replace(reflect_with(store, gateway), procedures=write_procedures(store, gateway))
    return reflect_with(store, gateway, only_extracts=True) if _has_local_model() else reflect(store)


def upkeep_pass(any_store: Store) -> dict[str, int]:
    totals = dict.fromkeys(("namespaces", "patterns", "promoted", "extracted", "removed"), 0)
    for store in any_store.every_namespace():
        reflected = reflect_and_extract(store)
        removed = cleanup(store, dry_run=False) if store.settings.retention.auto_cleanup else []
        store.vectors.flush()
        counts = (1, len(reflected.patterns), len(reflected.promoted), len(reflected.extracted), len(removed))
        totals = {name: total + count for (name, total), count in zip(totals.items(), counts, strict=True)}
    optimise(any_store.database)
    return totals


def _has_local_model() -> bool:
    from ..models.local.weights import find_weights

    return find_weights("") is not None
