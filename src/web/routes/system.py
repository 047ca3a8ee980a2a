"""Health, namespaces, the vector index, and the settings that apply without a restart."""

from dataclasses import dataclass
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field, SecretStr

from ...errors import InputError
from ...memory.index.link import IndexStatus
from ...memory.internals import settings_of, store_of
from ...memory.reports import Stats
from ...settings import overriding_variables
from ...settings.secrets import MASK, without_credentials
from ...settings.upkeep import RetentionSettings
from ...settings.vectors import VectorSettings
from ..context import Body, Page, TheMemory, ThePaging, TheService

router = APIRouter(tags=["System"])

_GROUPS: dict[str, type[BaseModel]] = {"retention": RetentionSettings, "vector_memory": VectorSettings}


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    model: str
    tools: list[str]
    database: str
    stats: Stats


class Setting(BaseModel):
    name: str
    description: str
    value: Any
    """Of a secret, only whether it is set."""
    is_secret: bool
    choices: list[str]
    set_by: str | None
    """The variable that overrides what is saved."""


@dataclass(frozen=True)
class Synced(IndexStatus):
    is_current: bool


class SettingChanges(Body):
    """`null` puts a setting back to its default."""

    retention: dict[str, str | float | bool | None] = Field(default_factory=dict)
    vector_memory: dict[str, str | float | bool | None] = Field(default_factory=dict)


@router.get("/health")
def get_health(memory: TheMemory, service: TheService) -> Health:
    """The state of the store, the vector index, the model and the tools."""
    stats = memory.stats()
    return Health(
        status="degraded" if stats.vector_index.mode == "Fallback" else "ok",
        model=str(service.runner(service.memory).gateway.spec),
        tools=list(service.runner(service.memory).tools),
        database="SQLite" if store_of(memory).database.is_sqlite else "PostgreSQL",
        stats=stats,
    )


@router.get("/namespaces")
def list_namespaces(service: TheService, paging: ThePaging) -> Page[str]:
    """The server's own first."""
    names = dict.fromkeys(
        [service.memory.namespace, *(store.namespace for store in store_of(service.memory).every_namespace())]
    )
    return Page.of(list(names)[paging.offset :], paging)


@router.post("/vectors/sync")
def sync_vectors(memory: TheMemory) -> Synced:
    """Send the vector index what it lacks."""
    vectors = store_of(memory).vectors
    is_repaired, status = vectors.repair(), vectors.status()
    return Synced(**vars(status), is_current=is_repaired and not status.pending and status.mode != "Fallback")


@router.get("/settings")
def get_settings(memory: TheMemory) -> dict[str, list[Setting]]:
    """The vector and retention settings in force. Secrets are never shown."""
    settings, variables = settings_of(memory), overriding_variables()
    return {
        group: [
            _setting(getattr(settings, group), name, variables.get(f"{group}.{name}")) for name in shape.model_fields
        ]
        for group, shape in _GROUPS.items()
    }


@router.patch("/settings")
def change_settings(changes: SettingChanges, memory: TheMemory) -> dict[str, list[Setting]]:
    """Save settings to config.yaml, and apply them now."""
    dotted = {f"{group}.{name}": value for group, values in changes for name, value in values.items()}
    if masked := next((name for name, value in dotted.items() if MASK in str(value)), None):
        raise InputError(f"{masked} has {MASK} where a part is hidden. Type the whole address.")
    store_of(memory).backend.change_settings(dotted)
    return get_settings(memory)


def _setting(section: BaseModel, name: str, variable: str | None) -> Setting:
    field, value = type(section).model_fields[name], getattr(section, name)
    is_secret = SecretStr.__name__ in str(field.annotation)
    choices = [choice for choice in getattr(field.annotation, "__args__", ()) if isinstance(choice, str)]
    shown = value is not None if is_secret else without_credentials(value) if value and name.endswith("_url") else value
    described = {"name": name, "description": field.description or "", "choices": choices}
    return Setting.model_validate(described | {"value": shown, "is_secret": is_secret, "set_by": variable})
