"""Runs: start, watch, approve, stop, resume and judge."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict

from ...agent.debrief import give_feedback
from ...errors import InputError
from ...memory.handle import store_of
from ...runs import events as ev
from ...runs import reviews
from ...runs.journal import Journal, RunSummary
from ...runs.result import RunResult, result_of
from ...runs.run import FINAL
from ..context import Page, TheMemory, ThePaging, TheService

router = APIRouter(prefix="/runs", tags=["Runs"])

_POLL_SECONDS = 0.15


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewRun(Body):
    goal: str
    thread: str | None = None


class Review(Body):
    decision: ev.Decision
    args: ev.Arguments | None = None
    note: str | None = None


class Feedback(Body):
    verdict: Literal["good", "bad"]
    note: str | None = None


class RunDetail(RunResult):
    goal: str


@router.get("")
def list_runs(memory: TheMemory, paging: ThePaging) -> Page[RunSummary]:
    """Newest first, whichever process started them."""
    return Page.of(Journal(store_of(memory)).summaries(limit=paging.limit + 1, offset=paging.offset), paging)


@router.post("", status_code=202)
def start_run(new: NewRun, memory: TheMemory, service: TheService) -> RunDetail:
    """Start a goal in the background."""
    run_id = Journal(store_of(memory)).create(new.goal, service.options, thread=new.thread)
    service.start(memory, run_id)
    return get_run(run_id, memory)


@router.get("/{run_id}")
def get_run(run_id: str, memory: TheMemory) -> RunDetail:
    """A run as `run --json` prints it."""
    run = Journal(store_of(memory)).load(run_id)
    return RunDetail(**dict(result_of(run)), goal=run.goal)


@router.get("/{run_id}/events", response_class=StreamingResponse)
def follow_run(
    run_id: str,
    memory: TheMemory,
    service: TheService,
    after: Annotated[int, Query(ge=0, le=10**9)] = 0,
    last_event_id: Annotated[int, Header(ge=0, le=10**9)] = 0,
) -> StreamingResponse:
    """Server-sent events: those after the number `after`, then new ones until the run ends or pauses."""
    journal = Journal(store_of(memory))
    id = journal.load(run_id).id

    async def stream(seen: int) -> AsyncIterator[str]:
        while True:
            is_live = service.drives(id) or await run_in_threadpool(journal.status, id) in ("queued", "running")
            for event in await run_in_threadpool(journal.events, id, seen):
                seen = event.number
                yield f"id: {seen}\ndata: {json.dumps(event.model_dump(mode='json', exclude={'value', 'replay'}))}\n\n"
            if not is_live:
                return
            await asyncio.sleep(_POLL_SECONDS)

    return StreamingResponse(stream(max(after, last_event_id)), media_type="text/event-stream")


@router.post("/{run_id}/review", status_code=202)
def review_call(run_id: str, review: Review, memory: TheMemory, service: TheService) -> RunDetail:
    """Approve, edit or reject the call that a run waits for, and go on."""
    _require_tools(run_id, memory, service)
    runner = service.runner(memory)
    reviews.review(runner.journal, runner.tools, run_id, review.decision, args=review.args, note=review.note)
    return resume_run(run_id, memory, service)


@router.post("/{run_id}/resume", status_code=202)
def resume_run(run_id: str, memory: TheMemory, service: TheService) -> RunDetail:
    """Go on with a paused run, using this server's tools."""
    run = Journal(store_of(memory)).load(run_id)
    if run.status in (*FINAL, "running"):
        raise InputError(f"The run {run.id} is {run.status}, so it cannot be resumed.")
    _require_tools(run.id, memory, service)
    service.start(memory, run.id)
    return get_run(run.id, memory)


@router.post("/{run_id}/stop", status_code=202)
def stop_run(run_id: str, memory: TheMemory) -> RunDetail:
    """Interrupt a run after the call in hand."""
    Journal(store_of(memory)).request_stop(run_id)
    return get_run(run_id, memory)


@router.post("/{run_id}/feedback")
def judge_run(run_id: str, feedback: Feedback, memory: TheMemory) -> dict[str, list[str]]:
    """Confirm a run's procedure, or retire it."""
    return {"learned": give_feedback(store_of(memory), run_id, feedback.verdict, feedback.note)}


def _require_tools(run_id: str, memory: TheMemory, service: TheService) -> None:
    step = Journal(store_of(memory)).load(run_id).awaiting_approval
    if step and step.tool not in {tool.name for tool in service.tools}:
        raise InputError(f"This server was started without the tool {step.tool}. Use `pengenuity resume {run_id}`.")
