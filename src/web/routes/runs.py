"""Runs: start, watch, approve, answer, stop, resume, cancel, retry and judge."""

import asyncio
import json
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Depends, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime, JsonValue

from ...agent.learning.debrief import give_feedback
from ...errors import InputError
from ...memory.internals import store_of
from ...runs import events as ev
from ...runs import reviews
from ...runs.journal import Journal, RunFilter, RunSummary
from ...runs.result import RunResult, result_of
from ...runs.run import ProcedureCall
from ..context import Body, Page, TheMemory, ThePaging, TheService
from ..markdown import elements

router = APIRouter(prefix="/runs", tags=["Runs"])

_POLL_SECONDS = 0.1
_BULKY = {"value", "replay", "message", "offers"}
_Name = Annotated[str | None, Query(pattern=r"^[^\x00]*$")]


class NewRun(Body):
    goal: str
    input: JsonValue = None
    thread: str | None = None
    follows: str | None = None
    plan: bool = False
    dry_run: bool = False


class Review(Body):
    decision: ev.Decision
    args: ev.Arguments | None = None
    note: str | None = None
    step: int | None = None


class Reply(Body):
    text: str
    asked: int | None = None


class Feedback(Body):
    verdict: Literal["good", "bad"]
    note: str | None = None


class RunDetail(RunResult):
    goal: str
    input: JsonValue
    thread: str | None
    trigger: str | None
    created_at: datetime
    procedure: str | None
    """The id of the one that it began with."""
    handed_over: str | None
    """Why a procedure left it to the model."""
    plan: bool
    dry_run: bool
    procedure_call: ProcedureCall | None
    """If it was started with one, and not with a goal."""
    step: int | None
    """The number of the call that it is `waiting_for`."""
    reason: str | None
    """What was said for that call when it was chosen."""
    is_models_choice: bool
    """Whether a model chose that call, and not a program."""
    asked: int | None
    """The number of the event with its `question`."""
    verdict: str | None
    dismissal: ev.Dismissal | None
    stopping: bool


def _run_filter(
    thread: _Name = None,
    procedure: _Name = None,
    trigger: _Name = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
) -> RunFilter:
    return RunFilter(thread=thread, procedure=procedure, trigger=trigger, since=since, until=until)


TheFilter = Annotated[RunFilter, Depends(_run_filter)]


@router.get("")
def list_runs(
    memory: TheMemory, paging: ThePaging, which: TheFilter, status: ev.Status | None = None
) -> Page[RunSummary]:
    """Newest first, whichever process started them. `procedure` is the id of the one that they began with."""
    which["status"] = status
    return Page.of(Journal(store_of(memory)).summaries(limit=paging.limit + 1, offset=paging.offset, **which), paging)


@router.get("/counts")
def count_runs(memory: TheMemory, which: TheFilter) -> dict[ev.Status, int]:
    """How many there are of each status."""
    journal = Journal(store_of(memory))
    return {status: journal.count(**(which | {"status": status})) for status in get_args(ev.Status)}


@router.post("", status_code=202)
def start_run(new: NewRun, memory: TheMemory, service: TheService) -> RunDetail:
    """Start a goal in the background, on any `input`. It continues the thread of the run that it `follows`."""
    if new.follows is not None and new.thread is not None:
        raise InputError("Give either thread or follows, and not both.")
    journal = Journal(store_of(memory))
    options = service.options.model_copy(update={"plan": new.plan, "dry_run": new.dry_run})
    thread = new.thread if new.follows is None else journal.thread_of(new.follows)
    added = service.start(memory, journal.draft(new.goal, options, thread=thread, input=new.input))
    return get_run(added.run_id, memory)


@router.get("/{run_id}")
def get_run(run_id: str, memory: TheMemory) -> RunDetail:
    """A run as `run --json` prints it, with its goal and what it waits for."""
    journal = Journal(store_of(memory))
    summary = journal.summary(run_id)
    run = journal.load(summary.run_id)
    waiting = run.awaiting_approval
    return RunDetail(
        **dict(result_of(run)),
        goal=run.goal,
        input=run.input,
        thread=run.thread,
        trigger=run.trigger,
        created_at=run.created_at,
        procedure=summary.procedure,
        handed_over=next((event.reason for event in run.events if isinstance(event, ev.HandedOver)), None),
        plan=run.options.plan,
        dry_run=run.options.dry_run,
        procedure_call=run.options.procedure,
        step=waiting.number if waiting else None,
        reason=reviews.reason_for(run, waiting) if waiting else None,
        is_models_choice=run.replaying is None or run.replaying.call_id is not None,
        asked=run.asked.number if run.asked else None,
        verdict=run.verdict,
        dismissal=run.dismissal,
        stopping=summary.stopping,
    )


@router.get("/{run_id}/events", response_class=StreamingResponse)
def follow_run(
    run_id: str,
    memory: TheMemory,
    service: TheService,
    after: Annotated[int, Query(ge=0, le=10**9)] = 0,
    last_event_id: Annotated[int, Header(ge=0, le=10**9)] = 0,
    tokens: Annotated[bool, Query(description="Also send the answer as it is written.")] = False,
    wait: Annotated[bool, Query(description="If false, only what there is now.")] = True,
) -> StreamingResponse:
    """Server-sent events: those after the number `after`, then new ones until the run ends or pauses."""
    journal = Journal(store_of(memory))
    id = journal.summary(run_id).run_id

    async def stream(seen: int) -> AsyncIterator[str]:
        written, is_live = "", True
        while is_live and not service.is_closed:
            is_live = wait and await run_in_threadpool(journal.status, id) in ("queued", "running")
            for event in await run_in_threadpool(journal.events, id, seen):
                seen = event.number
                yield f"id: {seen}\n{_data(event)}"
            if tokens and (draft := service.drafts.get(id, written)) != written:
                if not draft.startswith(written):
                    written = ""
                    yield _data(ev.Retracted())
                yield _data(ev.Token(text=draft.removeprefix(written)))
                written = draft
            await asyncio.sleep(_POLL_SECONDS * is_live)

    return StreamingResponse(stream(max(after, last_event_id)), media_type="text/event-stream")


@router.post("/{run_id}/review", status_code=202)
def review_call(run_id: str, review: Review, memory: TheMemory, service: TheService) -> RunDetail:
    """Approve, edit or reject the call that a run waits for, and go on. With `step`, only if it is that call."""
    runner = service.runner(memory)
    runner.require_tools(runner.journal.load(run_id))
    reviews.review(runner.journal, runner.tools, run_id, **dict(review))
    service.resume(memory, run_id)
    return get_run(run_id, memory)


@router.post("/{run_id}/reply", status_code=202)
def answer_question(run_id: str, reply: Reply, memory: TheMemory, service: TheService) -> RunDetail:
    """Answer the question that a run waits with, and go on. With `asked`, only if it is that question."""
    runner = service.runner(memory)
    runner.require_tools(runner.journal.load(run_id))
    runner.reply(run_id, reply.text, reply.asked)
    service.resume(memory, run_id)
    return get_run(run_id, memory)


@router.post("/{run_id}/resume", status_code=202)
def resume_run(run_id: str, memory: TheMemory, service: TheService) -> RunDetail:
    """Go on with a paused run, using this server's tools."""
    service.resume(memory, run_id)
    return get_run(run_id, memory)


@router.post("/{run_id}/stop", status_code=202)
def stop_run(run_id: str, memory: TheMemory) -> RunDetail:
    """Interrupt a run, at once if it is queued. A request to its model is dropped, and a tool call finished."""
    Journal(store_of(memory)).stop(run_id)
    return get_run(run_id, memory)


@router.post("/{run_id}/cancel")
def cancel_run(run_id: str, memory: TheMemory) -> RunDetail:
    """End a paused run for good. What it has done stays done."""
    reviews.cancel(Journal(store_of(memory)), run_id)
    return get_run(run_id, memory)


@router.post("/{run_id}/retry", status_code=202)
def retry_run(run_id: str, memory: TheMemory, service: TheService) -> RunDetail:
    """Give a failed run another attempt. It knows what it has done."""
    service.retry(memory, run_id)
    return get_run(run_id, memory)


@router.post("/{run_id}/dismiss")
def dismiss_run(run_id: str, memory: TheMemory) -> RunDetail:
    """Take a failed run off the list of what needs attention."""
    reviews.dismiss(Journal(store_of(memory)), run_id)
    return get_run(run_id, memory)


@router.post("/{run_id}/feedback")
def judge_run(run_id: str, feedback: Feedback, memory: TheMemory) -> dict[str, list[str]]:
    """Confirm a run's procedure, or retire it. The last verdict stands."""
    return {"learned": give_feedback(store_of(memory), run_id, feedback.verdict, feedback.note)}


def _data(event: ev.Event) -> str:
    fields = event.model_dump(mode="json", exclude=_BULKY)
    if isinstance(event, ev.Answered):
        fields["rendered"] = elements(event.answer)
    return f"data: {json.dumps(fields)}\n\n"
