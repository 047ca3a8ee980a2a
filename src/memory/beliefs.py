"""The agent's beliefs and identity. Only the user sets them, and only the user's own memories move them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from ..errors import InputError, NotFoundError, did_you_mean
from ..settings.beliefs import Belief, Identity
from ..settings.validation import validated
from .language.words import content_terms, is_negated, mentions
from .records import Hit, Record, Resonance
from .store.namespaced import Namespaced

PROPERTY = "beliefs"
_BIAS = 0.4
_STEP = 0.3  # the most that one memory moves a belief towards certainty or doubt


@dataclass(frozen=True)
class RecallRules:
    beliefs: Sequence[Belief]

    def __bool__(self) -> bool:
        return bool(self.beliefs)

    def applied(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        for hit in hits:
            if any(_concerns(hit, belief.hide) for belief in self.beliefs):
                continue
            for belief in self.beliefs:
                if sign := _concerns(hit, belief.favour) - _concerns(hit, belief.avoid):
                    hit.score = round(hit.score + sign * _BIAS * belief.confidence, 4)
                    hit.reasons.append(f"{'raised' if sign > 0 else 'lowered'} by the belief {belief.name!r}")
            yield hit


class Beliefs:
    """Those of the settings, overlaid with those that were set by command."""

    def __init__(self, store: Namespaced) -> None:
        self._store = store

    def all(self, connection: Connection | None = None) -> list[Belief]:
        return list(self._beliefs(self._read(connection)).values())

    def identity(self) -> Identity:
        return self._identity(self._read())

    def set(self, name: str, fields: Mapping[str, Any]) -> Belief:
        with self._store.database.write() as connection:
            state = self._locked(connection)
            known = self._beliefs(state).get(name)
            belief = validated(Belief, {**dict(known or {}), **fields, "name": name}, "A belief")
            state["set"][name] = belief.model_dump(mode="json")
            state["confidence"].pop(name, None)
            self._save(connection, state)
        return belief

    def remove(self, name: str) -> None:
        with self._store.database.write() as connection:
            state = self._locked(connection)
            if name not in (known := self._beliefs(state)):
                raise NotFoundError(f"There is no belief {name!r}.{did_you_mean(name, known)}")
            if state["set"].pop(name, None) is None:
                raise InputError(f"The belief {name!r} is set in config.yaml. Remove it there.")
            state["confidence"].pop(name, None)
            self._save(connection, state)

    def set_identity(self, fields: Mapping[str, Any]) -> Identity:
        with self._store.database.write() as connection:
            state = self._locked(connection)
            state["identity"] |= fields
            identity = self._identity(state)
            self._save(connection, state)
        return identity

    def snapshot(self, connection: Connection) -> dict[str, Any]:
        """Everything in force, for an export."""
        state = self._read(connection)
        beliefs = {name: belief.model_dump(mode="json") for name, belief in self._beliefs(state).items()}
        return {"beliefs": beliefs, "identity": self._identity(state).model_dump(mode="json", exclude_defaults=True)}

    def adopt(self, connection: Connection, snapshot: Mapping[str, Any]) -> None:
        """Take from another store's snapshot what is not set here."""
        state = self._locked(connection)
        known = self._beliefs(state)
        state["set"] |= {name: fields for name, fields in snapshot["beliefs"].items() if name not in known}
        state["identity"] = snapshot["identity"] | self._identity(state).model_dump(mode="json", exclude_defaults=True)
        self._beliefs(state), self._identity(state)  # refuses bad fields
        self._save(connection, state)

    def rules_for(self, query: str) -> RecallRules:
        ruling = (belief for belief in self.all() if belief.favour or belief.avoid or belief.hide)
        return RecallRules([belief for belief in ruling if _is_active(belief, query)])

    def in_words(self, goal: str) -> str:
        """The identity and the beliefs that `goal` brings into play, for a prompt."""
        state = self._read()
        identity = self._identity(state).model_dump(exclude_defaults=True, exclude={"forbidden_tools"})
        lines = [
            f"Your {name.replace('_', ' ')}: {'; '.join(value) if isinstance(value, tuple) else value}"
            for name, value in identity.items()
        ]
        for belief in self._beliefs(state).values():
            if _is_active(belief, goal):
                feeling = f", valence {belief.valence:+.1f}" if belief.valence else ""
                lines.append(f"You believe ({belief.category}, {belief.confidence:.0%}{feeling}): {belief.statement}")
        return "\n".join(lines)

    def weigh(self, connection: Connection, record: Record) -> list[Resonance]:
        """Take a new memory as evidence for or against the beliefs that it is about."""
        state, found = self._read(connection), []
        for belief in self._beliefs(state).values():
            if _is_about(record.text, belief):
                agrees = is_negated(record.text) == is_negated(belief.statement) and not _concerns(record, belief.avoid)
                openness = (1 - belief.stability) * (1 - self._identity(state).change_resistance / 2)
                weight = record.importance if record.origin == "user" else 0
                shift = (agrees - belief.confidence) * _STEP * openness * weight
                state["confidence"][belief.name] = belief.confidence + shift
                found.append(
                    Resonance(belief=belief.name, state="integrated" if agrees else "conflicting", influence=shift)
                )
        if found:
            self._save(connection, state)
        return found

    def _beliefs(self, state: dict[str, Any]) -> dict[str, Belief]:
        beliefs = {belief.name: belief for belief in self._store.settings.beliefs}
        beliefs |= {name: validated(Belief, fields, "A belief") for name, fields in state["set"].items()}
        moved = state["confidence"]
        return {n: b.model_copy(update={"confidence": moved[n]}) if n in moved else b for n, b in beliefs.items()}

    def _identity(self, state: dict[str, Any]) -> Identity:
        return validated(Identity, dict(self._store.settings.identity) | state["identity"], "The identity")

    def _locked(self, connection: Connection) -> dict[str, Any]:
        self._store.database.take_turn(connection, self._store.namespace)
        return self._read(connection)

    def _read(self, connection: Connection | None = None) -> dict[str, Any]:
        if connection is None:
            with self._store.database.read() as opened:
                return self._read(opened)
        stored = self._store.database.get_property(connection, self._store.namespace, PROPERTY)
        return dict(json.loads(stored)) if stored else {"set": {}, "confidence": {}, "identity": {}}

    def _save(self, connection: Connection, state: dict[str, Any]) -> None:
        self._store.database.set_property(connection, self._store.namespace, PROPERTY, json.dumps(state))


def _is_active(belief: Belief, text: str) -> bool:
    return not belief.activation or any(mentions(text, pattern) for pattern in belief.activation)


def _is_about(text: str, belief: Belief) -> bool:
    if belief.activation:
        return _is_active(belief, text)
    stated = set(content_terms(belief.statement))
    return len(stated.intersection(content_terms(text))) > len(stated) / 2


def _concerns(record: Record, patterns: Sequence[str]) -> bool:
    return any(pattern in (*record.tags, record.type) or mentions(record.text, pattern) for pattern in patterns)
