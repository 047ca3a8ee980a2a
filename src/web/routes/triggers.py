"""Triggers: list, fire, pause and resume. They belong to the server's own namespace."""

from fastapi import APIRouter

from ...errors import NotFoundError
from ...jobs.service import Service
from ...jobs.triggers.trigger import Trigger, TriggerOverview
from ...memory.memory import Memory
from ..context import TheMemory, TheService

router = APIRouter(prefix="/triggers", tags=["Triggers"])


@router.get("")
def list_triggers(memory: TheMemory, service: TheService) -> list[TriggerOverview]:
    """Those of config.yaml, each with its next and its last firing, and what holds it up."""
    return service.triggers.overviews() if memory.namespace == service.memory.namespace else []


@router.post("/{name}/fire", status_code=202)
def fire_trigger(name: str, memory: TheMemory, service: TheService) -> TriggerOverview:
    """Have a schedule fire now, even while it is paused."""
    _trigger(name, memory, service).request_firing()
    return service.triggers.overview(name)


@router.post("/{name}/pause")
def pause_trigger(name: str, memory: TheMemory, service: TheService) -> TriggerOverview:
    """It starts no more runs. Those that are queued go on."""
    _trigger(name, memory, service).pause()
    return service.triggers.overview(name)


@router.post("/{name}/resume")
def resume_trigger(name: str, memory: TheMemory, service: TheService) -> TriggerOverview:
    """Also one that has paused itself."""
    _trigger(name, memory, service).resume()
    return service.triggers.overview(name)


def _trigger(name: str, memory: Memory, service: Service) -> Trigger:
    if memory.namespace != service.memory.namespace:
        raise NotFoundError(f"The namespace {memory.namespace!r} has no triggers on this server.")
    return service.triggers.get(name)
