"""Tables of rows that were sent for a procedure. Each is a batch, with its rows and results in a folder of its own."""

import shutil
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from ...agent.runner import Runner
from ...errors import ConflictError, NotFoundError, PengenuityError
from ...formats.text import digest
from ...memory.internals import store_of
from ...memory.memory import Memory
from ...runs.run import RunOptions
from ...settings.secrets import redact
from ...system import clock
from ...system.background import in_thread
from ...system.files import replacing
from ..batch.running import Batch, run_batch
from ..batch.summary import BatchSummary
from .files import SentFile, unnamed

_RECORD, _RESULTS = "upload.json", "results.csv"


class Upload(BaseModel):
    id: str
    procedure: str
    file: str
    content: str
    """Its digest."""
    expect: list[str]
    dry_run: bool
    at: datetime = Field(default_factory=clock.now)
    status: Literal["running", "unfinished", "finished"] = "unfinished"
    ended: int = 0
    rows: int = 0
    summary: BatchSummary | None = None
    """With it, there are results."""
    error: str | None = None


@dataclass
class _Work:
    upload: Upload
    stop: threading.Event = field(default_factory=threading.Event)
    begun: Future[None] = field(default_factory=Future)
    done: Future[None] = field(init=False)


class Uploads:
    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self._working: dict[Path, _Work] = {}
        self._lock = threading.Lock()

    def add(
        self, memory: Memory, runner: Runner, name: str, file: SentFile, expect: list[str], *, dry_run: bool
    ) -> Upload:
        """A file with the name or the content of an earlier one goes on with that batch, so no row is done twice.

        Dry rows are run anew whenever anything differs.
        """
        procedure, content = runner.library.get(name), digest(file.content)
        if dry_run:
            id = digest(procedure.id, procedure.version, content, *expect)
        else:
            same = (each for each in self.of_procedure(memory, procedure.id) if each.content == content)
            id = next((each.id for each in same if not each.dry_run), digest(procedure.id, file.name.casefold()))
        upload = Upload(id=id, procedure=procedure.id, file=file.name, content=content, expect=expect, dry_run=dry_run)
        folder = _home(memory) / id
        if folder in self._working:
            raise ConflictError(f"{file.name} is still running. Wait for it, or stop it.")
        file.save_in(folder / content)
        try:
            return self._start(memory, runner, folder, upload)
        except PengenuityError:
            if not (folder / _RECORD).exists():
                shutil.rmtree(folder)
            raise

    def resume(self, memory: Memory, runner: Runner, id: str) -> Upload:
        folder = _folder(memory, id)
        return self._start(memory, runner, folder, _read(folder))

    def of_procedure(self, memory: Memory, procedure: str) -> list[Upload]:
        """Newest first."""
        working, folders = dict(self._working), (path.parent for path in _home(memory).glob(f"*/{_RECORD}"))
        every = (working[folder].upload if folder in working else _read(folder) for folder in folders)
        return sorted((each for each in every if each.procedure == procedure), key=lambda each: each.at, reverse=True)

    def results(self, memory: Memory, id: str) -> Path:
        folder = _folder(memory, id)
        if folder in self._working or not _read(folder).summary:
            raise ConflictError("There are no results yet. They are written when the rows have ended, or are stopped.")
        return folder / _RESULTS

    def stop(self, memory: Memory, id: str) -> None:
        if work := self._working.get(_folder(memory, id)):
            work.stop.set()

    def delete(self, memory: Memory, id: str) -> None:
        """Its files go. Its runs stay in the journal."""
        with self._lock:
            if (folder := _folder(memory, id)) in self._working:
                raise ConflictError("These rows are still running. Stop them first.")
            shutil.rmtree(folder)

    def close(self) -> None:
        working = list(self._working.values())
        for work in working:
            work.stop.set()
        wait([work.done for work in working])

    def _start(self, memory: Memory, runner: Runner, folder: Path, upload: Upload) -> Upload:
        """Returns once the rows are checked, so that bad ones are refused here."""
        with self._lock:
            if not (work := self._working.get(folder)):
                work = self._working[folder] = _Work(upload.model_copy(update={"status": "running", "error": None}))
                work.done = in_thread(partial(self._run, memory, runner, folder, work))
        wait([work.begun, work.done], return_when="FIRST_COMPLETED")
        if not work.begun.done():
            work.done.result()
        return work.upload

    def _run(self, memory: Memory, runner: Runner, folder: Path, work: _Work) -> None:
        upload = work.upload

        def note_progress(ended: int, rows: int) -> None:
            upload.ended, upload.rows = ended, rows
            if not work.begun.done():
                _write(folder, upload.model_copy(update={"status": "unfinished"}))  # as a killed process leaves it
                work.begun.set_result(None)

        # Nobody watches each row, so a change that a model chooses waits for a person.
        options = self._options.model_copy(update={"dry_run": upload.dry_run, "model_may_act": False})
        rows, results = folder / upload.content / upload.file, folder / _RESULTS
        batch = Batch(rows, results, options, procedure=upload.procedure, labels=upload.expect)
        try:
            with unnamed(folder), unnamed(rows.parent):
                upload.summary = run_batch(memory, runner, batch, on_progress=note_progress, stop=work.stop)
        except PengenuityError as error:
            upload.error = redact(str(error))
            raise
        finally:
            is_finished = upload.summary and not (upload.summary.unfinished or upload.error)
            upload.status = "finished" if is_finished else "unfinished"
            with self._lock:
                del self._working[folder]
                if work.begun.done():
                    _write(folder, upload)


def _home(memory: Memory) -> Path:
    return store_of(memory).database.directory / "uploads" / digest(memory.namespace)


def _folder(memory: Memory, id: str) -> Path:
    with suppress(OSError):  # too long for a name
        if id.isalnum() and (_home(memory) / id / _RECORD).exists():
            return _home(memory) / id
    raise NotFoundError(f"There is no upload {id!r:.100}.")


def _read(folder: Path) -> Upload:
    return Upload.model_validate_json((folder / _RECORD).read_bytes())


def _write(folder: Path, upload: Upload) -> None:
    with replacing(folder / _RECORD) as file:
        file.write(upload.model_dump_json())
