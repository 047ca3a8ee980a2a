"""Facts and entities from episodes, in one model call for each task. What its source does not say is dropped."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field, model_validator
from sqlalchemy import delete, select, update

from .. import clock
from ..memory import graph
from ..memory.language.names import is_supported
from ..memory.language.words import content_terms, mentions
from ..memory.records import Record, Source
from ..memory.store.store import Store
from ..memory.store.transaction import Prepared, Transaction
from ..memory.tables.records import pending_extractions as owed
from ..memory.writing import integrate_once
from ..models.gateway import Gateway
from ..models.request import Options
from ..models.usage import CHARS_PER_TOKEN
from ..redaction import redact
from ..runs.owners import is_held
from ..runs.tables import runs
from ..text import storable
from ..tools.excerpts import cut
from .episodes import CALL, source_text
from .prompts import prompt

_JSON_AS_PROSE: list[tuple[str, Any]] = [
    (r'^[\w-]+\(\{"(?:query|q)":.*?\) gave: ', ""),
    (r'^[\w-]+\(\{(".*?)\}\) gave:(?= [\[{])', r"Where \1:"),
    (r'"([\w-]+)": ?', lambda match: f"the {match[1].replace('_', ' ')} is "),
    (r'[{}"]', ""),
]
_MOST_FACTS, _MOST_SMALL_FACTS = 10, 2
_SMALL_SOURCE_CHARS = 700
_LONGEST_FACT = 1000


class Fact(BaseModel):
    text: str
    subject: str = ""
    relation: str = Field("", description="such as: lives in, price, owner")
    object: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value


class Entity(BaseModel):
    name: str
    aliases: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Facts(BaseModel):
    facts: list[Fact]
    entities: list[Entity] = Field([], description="the people, places and things that the facts name")


_SENTENCES = {"type": "array", "items": {"type": "string", "maxLength": 200}, "maxItems": _MOST_SMALL_FACTS}
_SMALL_SCHEMA = {"type": "object", "properties": {"facts": _SENTENCES}, "required": ["facts"]}


class Extractor:
    def __init__(self, store: Store, gateway: Gateway) -> None:
        self._store = store
        self._gateway = gateway
        self._ours = owed.c.namespace == store.namespace

    def pending(self, group: str) -> list[str]:
        with self._store.database.read() as connection:
            return list(connection.scalars(select(owed.c.episode).where(self._ours, owed.c.group == group)))

    def overdue(self, limit: int) -> list[str]:
        """The groups whose extraction failed or was cut off, oldest first. A run under way does its own."""
        with self._store.database.read() as connection:
            running = connection.execute(select(runs).where(runs.c.status == "running"))
            busy = {row.id for row in running if is_held(row)}
            groups = dict.fromkeys(connection.scalars(select(owed.c.group).where(self._ours).order_by(owed.c.at)))
        return [group for group in groups if group.partition(":")[0] not in busy][:limit]

    def postpone(self, group: str) -> None:
        """Send a group to the back, so that one that always fails does not hold up the others."""
        with self._store.database.write() as connection:
            connection.execute(update(owed).where(self._ours, owed.c.group == group).values(at=clock.now()))

    def extract(self, ids: Sequence[str], options: Options) -> list[Record]:
        """The facts of these episodes. If this raises, they stay pending."""
        episodes = [e for e in self._store.get_many(ids).values() if e.status == "active" and source_text(e)]
        found = self._ask(episodes, options) if episodes else Facts(facts=[])
        drafts = [draft for fact in found.facts[:_MOST_FACTS] if (draft := _grounded(fact, episodes))]
        prepared = self._store.prepare([*drafts, *self._entities(found.entities[:_MOST_FACTS], drafts)])
        with self._store.write() as transaction:
            facts = [_keep(transaction, item) for item in prepared]
            transaction.connection.execute(delete(owed).where(self._ours, owed.c.episode.in_(ids)))
        return list({fact.id: fact for fact in facts if fact.status == "active"}.values())

    def _ask(self, episodes: Sequence[Record], options: Options) -> Facts:
        is_small = self._gateway.is_small
        room = _SMALL_SOURCE_CHARS if is_small else int(self._gateway.context_tokens * CHARS_PER_TOKEN / 2)
        texts = [source_text(e) if e.type == CALL else f"The user said: {source_text(e)}" for e in episodes]
        share = max(room // len(texts), 200)
        text = "\n".join(_as_prose(t)[:share] if is_small else cut(t, share) for t in texts)
        system = prompt("extract", most=_MOST_SMALL_FACTS if is_small else _MOST_FACTS)
        messages = [SystemMessage(system), HumanMessage(text)]
        if is_small:
            return Facts.model_validate(self._gateway.ask(messages, _SMALL_SCHEMA, **options))
        return self._gateway.ask(messages, Facts, **options)

    def _entities(self, entities: Sequence[Entity], facts: Sequence[Record]) -> list[Record]:
        drafts = []
        for entity in entities:
            naming = next((fact for fact in facts if mentions(fact.text, entity.name)), None)
            if naming and not graph.find_entity(self._store, entity.name):
                episodes = self._store.get_many([source.episode or "" for source in naming.sources]).values()
                aliases = [alias for alias in entity.aliases if any(mentions(e.text, alias) for e in episodes)]
                draft = graph.entity(self._store, entity.name, aliases)
                drafts.append(draft.model_copy(update={"origin": "agent", "sources": naming.sources, "layer": "short"}))
        return drafts


def _keep(transaction: Transaction, item: Prepared) -> Record:
    fact = integrate_once(transaction, item)
    for source in item.record.sources:
        if source.episode and source in fact.sources and fact.origin == "agent":
            transaction.link(fact.id, source.episode, "source")
    return fact


def _as_prose(text: str) -> str:
    """Shown JSON, the small model copies pieces of it instead of writing sentences."""
    for pattern, plain in _JSON_AS_PROSE:
        text = re.sub(pattern, plain, text)
    return text


def _grounded(fact: Fact, episodes: Sequence[Record]) -> Record | None:
    text = storable(redact(" ".join(fact.text.split())))
    said = set(content_terms(text))

    def share(sources: Sequence[Record]) -> float:
        source = "\n".join(map(source_text, sources))
        return len(said & set(content_terms(source))) / len(said) if is_supported(text, source) else 0

    is_sentence = len(said) > 1 and all(text.count(opening) == text.count(closing) for opening, closing in ("()", "{}"))
    copies_the_call = ") gave: " in text
    if not is_sentence or copies_the_call or len(text) > _LONGEST_FACT or share(episodes) <= 0.5:
        return None
    best = max(episodes, key=lambda episode: share([episode]))
    backing = [best] if share([best]) > 0.5 else [e for e in episodes if said & set(content_terms(source_text(e)))]
    parts = {"subject": fact.subject, "relation": fact.relation, "object": fact.object}
    claim = parts if all(parts.values()) and mentions(text, fact.subject) and mentions(text, fact.object) else {}
    from_user = all(episode.type != CALL for episode in backing)
    return Record(
        text=text,
        origin="agent",
        importance=0.7 if from_user else 0.5,
        at=max(episode.at for episode in backing),
        sources=[Source.model_validate(dict(episode.sources[0]) | {"episode": episode.id}) for episode in backing],
        details={**claim, "confidence": 0.9 if from_user else 0.8},
    )
