"""Dispatch on PostgreSQL: Procrastinate delivers a job for each run, wakes the workers and notices dead ones."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
from procrastinate import App, PsycopgConnector, RetryStrategy
from procrastinate.exceptions import ConnectorException
from procrastinate.schema import SchemaManager
from procrastinate.types import JSONDict
from sqlalchemy import Connection, inspect, text

from ...errors import OutageError
from ...storage.database import Database
from ...system.background import in_thread
from .dispatcher import Work

logger = logging.getLogger(__name__)
logging.getLogger("procrastinate").addHandler(logging.NullHandler())  # an outage is reported here, without tracebacks
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())

_TASK = "pengenuity.run"
_HEARTBEAT_SECONDS = 2
_STALLED_SECONDS = 10
_RECONNECT_SECONDS = 1
_SCHEMA_PROPERTY = "procrastinate"


class RunStillQueuedError(Exception):
    """Has Procrastinate deliver the job again."""


class PostgresDispatcher:
    def __init__(self, database: Database) -> None:
        self._address = database.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
        self._deferring = self._app()
        _install_schema(database)

    def announce(self, connection: Connection, lane: str, namespace: str, run_ids: Sequence[str]) -> None:
        driver = connection.connection.driver_connection
        jobs = self._deferring.configure_task(_TASK, queue=lane, connection=driver)
        arguments: list[JSONDict] = [{"namespace": namespace, "run_id": id} for id in run_ids]
        try:
            jobs.batch_defer(*arguments)
        except ConnectorException as error:
            raise OutageError(f"Cannot queue a run: {error.__cause__}") from error

    def wake(self, lane: str) -> None:
        """PostgreSQL notifies the workers."""

    def forget(self, connection: Connection, lane: str) -> None:
        unbegun = text("DELETE FROM procrastinate_jobs WHERE queue_name = :lane AND status = 'todo'")
        connection.execute(unbegun, {"lane": lane})

    def serve(self, lane: str, work: Work, jobs: int, ending: Future[None]) -> None:
        asyncio.run(self._serve(lane, work, jobs, ending))

    async def _serve(self, lane: str, work: Work, jobs: int, ending: Future[None]) -> None:
        """Procrastinate's worker ends when it loses the database, so it is started again."""
        asyncio.get_running_loop().set_exception_handler(_report_unawaited)
        ended = asyncio.wrap_future(ending)
        while not ending.done():
            working = asyncio.create_task(self._work(lane, work, jobs, ending))
            await asyncio.wait([working, ended], return_when=asyncio.FIRST_COMPLETED)
            working.cancel()  # it takes no more jobs, and finishes those in hand
            try:
                with suppress(asyncio.CancelledError):
                    await working
            except (ConnectorException, psycopg.Error) as error:
                _report_outage(error)
            await asyncio.wait([ended], timeout=_RECONNECT_SECONDS)

    async def _work(self, lane: str, work: Work, jobs: int, ending: Future[None]) -> None:
        app = self._app()

        @app.task(name=_TASK, retry=RetryStrategy())
        async def run(namespace: str, run_id: str) -> None:
            # The job is kept while it cannot be done, since an outage could lose the request to retry it.
            while not await asyncio.wrap_future(in_thread(partial(work, namespace, run_id))):
                await asyncio.wait([asyncio.wrap_future(ending)], timeout=_RECONNECT_SECONDS)
                if ending.done():
                    raise RunStillQueuedError

        async with app.open_async():
            retrying = asyncio.create_task(_retry_stalled_jobs(app))
            try:
                await app.run_worker_async(
                    queues=[lane],
                    concurrency=jobs,
                    delete_jobs="always",
                    fetch_job_polling_interval=_HEARTBEAT_SECONDS,
                    update_heartbeat_interval=_HEARTBEAT_SECONDS,
                    install_signal_handlers=False,
                )
            finally:
                retrying.cancel()

    def _app(self) -> App:
        pool = {"min_size": 1, "max_size": 3, "timeout": _STALLED_SECONDS, "reconnect_timeout": _STALLED_SECONDS}
        return App(connector=PsycopgConnector(conninfo=self._address, **pool))  # type: ignore[arg-type]


def _report_outage(error: Exception) -> None:
    logger.warning("Waiting for the database: %s", " ".join(str(error.__cause__ or error).split()))


def _report_unawaited(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """In an outage Procrastinate cannot mark a job as done. Delivered again, it finds that its run has ended."""
    if isinstance(error := context.get("exception"), ConnectorException):
        _report_outage(error)
    else:
        loop.default_exception_handler(context)


async def _retry_stalled_jobs(app: App) -> None:
    jobs = app.job_manager
    while True:
        with suppress(ConnectorException):  # another worker was first, or the outage is reported elsewhere
            for job in await jobs.get_stalled_jobs(task_name=_TASK, seconds_since_heartbeat=_STALLED_SECONDS):
                await jobs.retry_job(job)
        await asyncio.sleep(_HEARTBEAT_SECONDS)


def _install_schema(database: Database) -> None:
    """Procrastinate's tables, or those of its migrations that are newer than the last one applied."""
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    with database.write() as connection:
        database.take_turn(connection, _SCHEMA_PROPERTY)
        applied = database.get_property(connection, "", _SCHEMA_PROPERTY) or migrations[-1].name
        scripts = [path.read_text(encoding="utf-8") for path in migrations if path.name > applied]
        if not inspect(connection).has_table("procrastinate_jobs"):
            scripts = [SchemaManager.get_schema()]
        for script in scripts:
            connection.exec_driver_sql(script, execution_options={"no_parameters": True})
        database.set_property(connection, "", _SCHEMA_PROPERTY, max(applied, migrations[-1].name))
