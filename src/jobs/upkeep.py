"""The upkeep that may use a chat model, one whole pass over a store, and the schedule of those passes."""

import json
import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from ..memory.actions import Actions
from ..memory.learning.reflecting import reflect_with
from ..memory.store.store import Store
from ..memory.upkeep.cleanup import cleanup
from ..memory.upkeep.reflect import Reflection, reflect
from ..models.gateway import Gateway
from ..procedures.writing.ahead import write_procedures
from ..storage.housekeeping import optimise
from ..system import clock
from ..system.files import replacing
from .routine import Routine
from .schedule import Every, Schedule

logger = logging.getLogger(__name__)

LAST_PASS_FILE = "daemon.json"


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


def recorded_pass(store: Store) -> dict[str, Any]:
    """One process at a time makes it. `daemon status` shows its report."""
    with store.database.exclusive("upkeep"):
        report = {"at": clock.now().isoformat(timespec="seconds"), **upkeep_pass(store)}
    with replacing(store.settings.directory / LAST_PASS_FILE) as file:
        json.dump(report, file)
    return report


def schedule_upkeep(store: Store, make_pass: Callable[[], object], *, at_once: bool = False) -> Routine:
    """Servers, workers and the daemon share one schedule. A pass that fails is tried again at the next time."""
    schedule = Schedule(store.database, "", "upkeep", Every(timedelta(minutes=store.settings.daemon.interval_minutes)))
    schedule.begin(at_once=at_once)

    def pass_if_due() -> None:
        if (due := schedule.due()) and schedule.advance(due):
            logger.info("Upkeep: %s", make_pass())

    return Routine("Upkeep", pass_if_due)


def _has_local_model() -> bool:
    from ..models.local.weights import find_weights

    return find_weights("") is not None
