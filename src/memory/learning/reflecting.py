"""The part of reflection that takes a model: pending extractions, merges, summaries and the wording of patterns."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from langchain_core.messages import HumanMessage, SystemMessage

from ...errors import ProviderError
from ...formats.text import shorten
from ...models.gateway import Gateway
from ..language.names import is_supported
from ..records import Record
from ..store.store import Store
from ..upkeep.dedupe import Merge
from ..upkeep.reflect import Reflection, reflect
from .consolidation import merge_paraphrases, summarise_subjects
from .episodes import pending_groups, postpone
from .extraction import MODEL_ERRORS, read_group

logger = logging.getLogger(__name__)

_REQUESTS_A_PASS = 20
_PATTERN = "These notes have something in common. State it in one short sentence, with nothing that they do not say."


def reflect_with(store: Store, gateway: Gateway, *, only_extracts: bool = False) -> Reflection:
    """A small model is not trusted to merge or to sum up."""
    extracted = [fact for facts in islice(extract_pending(store, gateway), _REQUESTS_A_PASS) for fact in facts]
    merged: list[Merge] = []
    summaries: list[Record] = []
    if not (only_extracts or gateway.profile.small):
        try:
            merged = merge_paraphrases(store, gateway)
            summaries.extend(summarise_subjects(store, gateway))
        except MODEL_ERRORS as error:
            logger.warning("Consolidation waits for the next pass. %s", error)
    reflection = reflect(store, None if only_extracts else partial(_worded, gateway))
    return replace(reflection, extracted=extracted, merged=merged, summaries=summaries)


def extract_pending(store: Store, gateway: Gateway) -> Iterator[list[Record]]:
    """What each request adds. A group that fails goes to the back, and a provider that fails ends the pass."""
    failed: set[str] = set()
    while group := next((group for group in pending_groups(store, len(failed) + 1) if group not in failed), None):
        try:
            yield read_group(store, gateway, group, {}).added
        except MODEL_ERRORS as error:
            logger.warning("An extraction stays pending. %s", error)
            postpone(store, group)
            failed.add(group)
            if isinstance(error, ProviderError):
                return
            yield []


def _worded(gateway: Gateway, texts: Sequence[str]) -> str | None:
    notes = "\n".join(f"- {text}" for text in texts)
    try:
        summary = gateway.turn([SystemMessage(_PATTERN), HumanMessage(notes)], []).text
    except MODEL_ERRORS as error:
        logger.warning("A pattern keeps its plain wording. %s", error)
        return None
    return shorten(summary, 300) if is_supported(summary, notes) else None
