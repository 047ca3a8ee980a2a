"""Tables of rows that were sent for a procedure. Each runs as a batch, in the background."""

import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import partial

from ...agent.runner import Runner
from ...errors import ConflictError, PengenuityError
from ...formats.text import digest
from ...memory.internals import store_of
from ...memory.memory import Memory
from ...memory.records import new_id
from ...runs.run import RunOptions
from ...settings.secrets import redact
from ...system.background import in_thread
from ..batch.running import Batch, run_batch
from .files import SentFile, on_disk
from .upload_store import Stored, Upload, UploadStore


@dataclass
class _Work:
    upload: Upload
    stop: threading.Event = field(default_factory=threading.Event)
    begun: Future[None] = field(default_factory=Future)
    done: Future[None] = field(init=False)


class Uploads:
    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self._working: dict[tuple[str, str], _Work] = {}  # by namespace and id
        self._lock = threading.Lock()

    def add(
        self, memory: Memory, runner: Runner, name: str, file: SentFile, expect: list[str], *, dry_run: bool
    ) -> Upload:
        """A file with the name or the content of an earlier one goes on with that batch, so no row is done twice.

        Dry rows are always run anew, since what they look up may have changed.
        """
        procedure, content, store = runner.library.get(name).id, digest(file.content), _store(memory)
        same = (each.id for each in store.of_procedure(procedure) if each.content == content and not each.dry_run)
        id = new_id() if dry_run else next(same, digest(procedure, file.name.casefold()))
        upload = Upload(id=id, procedure=procedure, file=file.name, content=content, expect=expect, dry_run=dry_run)
        results = store.get(id).results if store.has(id) else b""
        return self._start(memory, runner, Stored(upload, file.content, results))

    def resume(self, memory: Memory, runner: Runner, id: str) -> Upload:
        return self._start(memory, runner, _store(memory).get(id))

    def of_procedure(self, memory: Memory, procedure: str) -> list[Upload]:
        """Newest first."""
        working = self._working.copy()  # first, or one that ends meanwhile would show as unfinished
        stored = _store(memory).of_procedure(procedure)
        return [work.upload if (work := working.get((memory.namespace, each.id))) else each for each in stored]

    def results(self, memory: Memory, id: str) -> bytes:
        is_running, stored = (memory.namespace, id) in self._working, _store(memory).get(id)
        if is_running or not stored.upload.summary:
            raise ConflictError("There are no results yet. They are written when the rows have ended, or are stopped.")
        return stored.results

    def stop(self, memory: Memory, id: str) -> None:
        if work := self._working.get((memory.namespace, _store(memory).get(id).upload.id)):
            work.stop.set()

    def delete(self, memory: Memory, id: str) -> None:
        """Its rows and results go. Its runs stay in the journal."""
        self._require_idle(memory, _store(memory).get(id).upload)
        _store(memory).delete(id)

    def close(self) -> None:
        working = list(self._working.values())
        for work in working:
            work.stop.set()
        wait([work.done for work in working])

    def _require_idle(self, memory: Memory, upload: Upload) -> None:
        if (memory.namespace, upload.id) in self._working:
            raise ConflictError(f"{upload.file} is still running. Wait for it, or stop it.")

    def _start(self, memory: Memory, runner: Runner, stored: Stored) -> Upload:
        """Returns once the rows are checked, so that bad ones are refused here, and are not stored."""
        work = _Work(stored.upload.model_copy(update={"status": "running", "error": None}))
        with self._lock:
            self._require_idle(memory, work.upload)
            self._working[memory.namespace, work.upload.id] = work
            work.done = in_thread(partial(self._run, memory, runner, stored, work))
        wait([work.begun, work.done], return_when="FIRST_COMPLETED")
        if not work.begun.done():
            work.done.result()
        return work.upload

    def _run(self, memory: Memory, runner: Runner, stored: Stored, work: _Work) -> None:
        upload, store = work.upload, _store(memory)
        results, summary = stored.results, upload.summary

        def note_progress(ended: int, rows: int) -> None:
            upload.ended, upload.rows = ended, rows
            if not work.begun.done():  # it is stored as a killed process would leave it
                store.put(replace(stored, upload=upload.model_copy(update={"status": "unfinished"})))
                work.begun.set_result(None)
            elif not store.has(upload.id):  # it has been erased
                work.stop.set()

        # Nobody watches each row, so a change that a model chooses waits for a person.
        options = self._options.model_copy(update={"dry_run": upload.dry_run, "model_may_act": False})
        try:
            with on_disk(upload.file, stored.content) as rows, on_disk("results.csv", results) as output:
                batch = Batch(rows, output, options, procedure=upload.procedure, labels=upload.expect, id=upload.id)
                summary = run_batch(memory, runner, batch, on_progress=note_progress, stop=work.stop)
                results = output.read_bytes()
        except PengenuityError as error:
            upload.error = redact(str(error))
            raise
        finally:
            status = "finished" if summary and not (summary.unfinished or upload.error) else "unfinished"
            try:
                if work.begun.done():
                    store.finish(upload.model_copy(update={"status": status, "summary": summary}), results)
            finally:
                del self._working[memory.namespace, upload.id]


def _store(memory: Memory) -> UploadStore:
    return UploadStore(store_of(memory))
