"""Runbooks: build, try and correct their programs, and apply them to rows."""

from dataclasses import dataclass, fields

from fastapi import APIRouter, Response
from pydantic import Field, JsonValue

from ...jobs.workbench.builds import Build, cases_in
from ...jobs.workbench.files import SentFile
from ...jobs.workbench.scores import Score, score
from ...jobs.workbench.upload_store import Upload
from ...procedures.runbooks.past_runs import case_from_run
from ...procedures.runbooks.reports import CaseResult
from ...procedures.store import overview
from ...procedures.store.overview import ProcedureView
from ...procedures.store.recording import Labels
from ...procedures.trust.decisions import Seen
from ..context import Body, Page, TheLibrary, TheMemory, ThePaging, TheRunner, TheService
from ..markdown import elements

router = APIRouter(tags=["Runbooks"])


@dataclass(frozen=True)
class Runbook(ProcedureView):
    rendered: list[JsonValue]


class NewBuild(Body):
    runbook: str
    name: str | None = None
    revision: int | None = None
    cases: SentFile | None = None
    expect: list[str] = Field(default_factory=list)


class Keeping(Body):
    relabel: bool = False


class Correction(Body):
    note: str
    run_id: str | None = None


class Trial(Body):
    input: JsonValue


class NewUpload(Body):
    rows: SentFile
    expect: list[str] = Field(default_factory=list)
    dry_run: bool = False


@router.get("/runbooks")
def list_runbooks(library: TheLibrary, paging: ThePaging) -> Page[ProcedureView]:
    """The procedures that have a runbook."""
    return Page.of([each for each in overview.list_procedures(library) if each.runbook][paging.offset :], paging)


@router.get("/runbooks/{name}")
def get_runbook(name: str, library: TheLibrary) -> Runbook:
    """One by its procedure's name or id."""
    detail = overview.describe_procedure(library, name)
    shown = {field.name: getattr(detail, field.name) for field in fields(ProcedureView)}
    return Runbook(**shown, rendered=elements(detail.runbook or ""))


@router.get("/runbooks/{name}/score")
def get_score(name: str, runner: TheRunner) -> Score:
    """Run its cases on their recordings."""
    return score(runner, name)


@router.post("/runbooks/{name}/trials")
def try_input(name: str, trial: Trial, runner: TheRunner) -> CaseResult:
    """What its program would do with an input. Reads are real, and nothing is changed or stored."""
    return runner.builder().try_input(runner.library.get(name).source, trial.input)


@router.post("/runbooks/{name}/corrections", status_code=202)
def correct_runbook(name: str, correction: Correction, runner: TheRunner, service: TheService) -> Build:
    """Add some words to it, and propose a new program."""
    return service.builds.correct(runner, name, correction.note, correction.run_id)


@router.post("/builds", status_code=202)
def start_build(new: NewBuild, runner: TheRunner, service: TheService) -> Build:
    """Write a runbook's program. A first one is stored, and a change is only proposed."""
    if new.name and new.revision is not None:
        Seen(revision=new.revision).require(runner.library.get(new.name))
    return service.builds.build(runner, new.runbook, new.name, cases_in(new.cases, new.expect) if new.cases else [])


@router.get("/builds/{id}")
def get_build(id: str, memory: TheMemory, service: TheService) -> Build:
    """Its progress, and then its scores, notes and differences."""
    return service.builds.job(memory.namespace, id).build


@router.post("/builds/{id}/keep", status_code=202)
def keep_build(id: str, keeping: Keeping, memory: TheMemory, service: TheService) -> Build:
    """Store what it proposes. With `relabel`, the program is right where cases fail."""
    return service.builds.job(memory.namespace, id).keep(relabel=keeping.relabel)


@router.post("/builds/{id}/discard")
def discard_build(id: str, memory: TheMemory, service: TheService) -> Build:
    """Stop it, and store nothing."""
    return service.builds.job(memory.namespace, id).discard()


@router.get("/runs/{run_id}/case")
def get_labels(run_id: str, runner: TheRunner) -> Labels | None:
    """What a run on an input returned and changed, as the labels of a case."""
    return case_from_run(runner.journal.load(run_id)).labels


@router.post("/runs/{run_id}/case", status_code=202)
def add_case(run_id: str, labels: Labels, runner: TheRunner, service: TheService) -> Build:
    """Make it a case with these labels, and build its runbook again."""
    return service.builds.add_case(runner, run_id, labels)


@router.post("/columns")
def list_columns(file: SentFile) -> list[str]:
    """The headings of a table, from which to choose `expect`."""
    return file.columns()


@router.get("/runbooks/{name}/uploads")
def list_uploads(
    name: str, library: TheLibrary, memory: TheMemory, service: TheService, paging: ThePaging
) -> Page[Upload]:
    """The tables that it was given, newest first."""
    return Page.of(service.uploads.of_procedure(memory, library.get(name).id)[paging.offset :], paging)


@router.post("/runbooks/{name}/uploads", status_code=202)
def upload_rows(name: str, new: NewUpload, memory: TheMemory, runner: TheRunner, service: TheService) -> Upload:
    """Apply it to each row of a table. The same file again goes on where it stopped."""
    return service.uploads.add(memory, runner, name, new.rows, new.expect, dry_run=new.dry_run)


@router.get("/uploads/{id}/results", response_class=Response)
def download_results(id: str, memory: TheMemory, service: TheService) -> Response:
    """As CSV, with a line for each row."""
    return Response(service.uploads.results(memory, id), media_type="text/csv")


@router.post("/uploads/{id}/resume", status_code=202)
def resume_upload(id: str, memory: TheMemory, runner: TheRunner, service: TheService) -> Upload:
    """Go on with the rows that are unfinished, and write the results again."""
    return service.uploads.resume(memory, runner, id)


@router.post("/uploads/{id}/stop", status_code=204)
def stop_upload(id: str, memory: TheMemory, service: TheService) -> None:
    """Begin no further row."""
    service.uploads.stop(memory, id)


@router.delete("/uploads/{id}", status_code=204)
def delete_upload(id: str, memory: TheMemory, service: TheService) -> None:
    """Delete its rows and results. Its runs stay."""
    service.uploads.delete(memory, id)
