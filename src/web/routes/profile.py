"""What is known about the user. Each entry is a memory, and is corrected or erased as one."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...memory import profile
from ...memory.internals import store_of
from ...memory.records import Record
from ..context import Body, Page, TheMemory, ThePaging

router = APIRouter(prefix="/profile", tags=["Memory"])


class Entry(BaseModel):
    memory: Record
    is_rule: bool
    is_shown: bool
    """Whether it fits the budget of the profile that models are always shown."""


class NewEntry(Body):
    text: str = Field(min_length=1)
    is_rule: bool = False


@router.get("")
def list_profile(memory: TheMemory, paging: ThePaging) -> Page[Entry]:
    """Standing rules, then preferences and facts about the user."""
    store = store_of(memory)
    shown = {record.id for record in profile.profile_records(store, store.settings.facts.profile_tokens)}
    known = profile.profile_records(store)[paging.offset :]
    return Page.of([Entry(memory=r, is_rule=profile.is_rule(r), is_shown=r.id in shown) for r in known], paging)


@router.post("", status_code=201)
def add_to_profile(new: NewEntry, memory: TheMemory) -> Record:
    """Remember a fact about the user, or a standing rule."""
    about = {} if new.is_rule else {"subject": profile.USER}
    return memory.remember(new.text, layer="long", explicit=new.is_rule, details=about)
