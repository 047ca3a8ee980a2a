"""The upkeep that may use a chat model, and one whole pass over a store."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from langchain_core.messages import HumanMessage, SystemMessage

from ..agent.extraction import Extractor
from ..agent.prompts import prompt
from ..errors import ProviderError
from ..memory.actions import Actions
from ..memory.language.names import is_supported
from ..memory.records import Record
from ..memory.store.store import Store
from ..memory.upkeep.cleanup import cleanup
from ..memory.upkeep.reflect import reflect
from ..models.errors import ContextError, ReplyError
from ..models.gateway import Gateway
from ..storage.housekeeping import optimise
from ..text import shorten

logger = logging.getLogger(__name__)

_EXTRACTIONS_A_PASS = 20


@dataclass(frozen=True)
class Reflected:
    read: int
    patterns: list[Record]
    promoted: list[str]
    extracted: list[Record]
    """Facts from extractions that had been pending."""


def reflect_and_extract(store: Store, model: str | None = None) -> Reflected:
    """A model words the patterns only if one is set. The local one retries extractions if it is on disk already."""
    gateway = Gateway(model, store.settings)
    is_chosen = bool(model or store.settings.model) or not gateway.is_small
    extracted = _retry_extractions(store, gateway) if is_chosen or _has_local_model() else []
    Actions(store).fold()
    reflection = reflect(store, partial(_summarise, gateway) if is_chosen else None)
    return Reflected(reflection.read, reflection.patterns, reflection.promoted, extracted)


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


def _retry_extractions(store: Store, gateway: Gateway) -> list[Record]:
    extractor, facts = Extractor(store, gateway), []
    for group in extractor.overdue(_EXTRACTIONS_A_PASS):
        try:
            facts += extractor.extract(extractor.pending(group), {})
        except (ReplyError, ContextError, ProviderError) as error:
            logger.warning("An extraction stays pending. %s", error)
            extractor.postpone(group)
            if isinstance(error, ProviderError):
                break
    return facts


def _summarise(gateway: Gateway, texts: Sequence[str]) -> str | None:
    notes = "\n".join(f"- {text}" for text in texts)
    try:
        summary = gateway.choose([SystemMessage(prompt("summarise")), HumanMessage(notes)], []).text
    except (ReplyError, ContextError, ProviderError) as error:
        logger.warning("A pattern keeps its plain wording. %s", error)
        return None
    return shorten(summary, 300) if is_supported(summary, notes) else None
