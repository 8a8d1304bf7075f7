"""The worker, which schedules retraining and runs queued jobs one at a time, each in a job_main.py process."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.errors import UnavailableError
from fairshelf.common.settings import Settings
from fairshelf.common.subprocesses import spawn
from fairshelf.store import jobs, models, sql
from fairshelf.store.database import Database
from fairshelf.store.jobs import Job
from fairshelf.store.state import read_state
from fairshelf_model.config import PRESETS

_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_BETWEEN_SCHEDULING = 60

log = logging.getLogger(__name__)


def work(settings: Settings, database: Database, stop: threading.Event) -> None:
    """Polls the queue and runs its jobs until `stop` is set."""
    next_check = 0.0
    while not stop.wait(_SECONDS_BETWEEN_LOOKS):
        try:
            if settings.retrain_every_hours and time.monotonic() > next_check:
                schedule(database, settings)
                next_check = time.monotonic() + min(settings.retrain_every_hours * 3600, _SECONDS_BETWEEN_SCHEDULING)
            if job := _claim(database):
                _run(settings, database, job, stop)
        except Exception as error:
            log.warning("The worker will try again: %s", error, exc_info=not isinstance(error, UnavailableError))
            stop.wait(1)


@contextmanager
def worker_in_background(settings: Settings, database: Database) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(settings, database, stop), name="worker")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def schedule(database: Database, settings: Settings) -> None:
    """Queues a retraining with the active model's config, if the last run is old enough and the data has changed."""

    def due(connection: sa.Connection) -> dict[str, Any] | None:
        state, last = read_state(connection), jobs.newest_first(connection, 1, "train")
        published = models.newest_first(connection)
        # The library may still be importing, so its first model is trained only if a schedule was set explicitly.
        if not published and "retrain_every_hours" not in settings.model_fields_set:
            return None
        # A restored store has its models, but no history of jobs.
        latest = last[0].created_at if last else published[0].created_at if published else 0
        is_recent = sql.now(connection) - latest < settings.retrain_every_hours * 3600 * clock.SECOND
        if is_recent or (last and last[0].finished_at is None):
            return None
        if state.change <= max((row.change for row in published), default=0):
            return None
        return (
            models.get(connection, state.active_model).config if state.active_model else PRESETS["default"].model_dump()
        )

    with database.read() as connection:
        if due(connection) is None:
            return
    with database.write() as connection:
        if config := due(connection):
            jobs.enqueue_training(connection, config)


def _claim(database: Database) -> Job | None:
    # Check without the write lock first, because the queue is nearly always empty.
    with database.read() as connection:
        if not any(job.status == "queued" or jobs.is_abandoned(connection, job) for job in jobs.unfinished(connection)):
            return None
    with database.write() as connection:
        jobs.fail_abandoned(connection)
        for job in jobs.unfinished(connection):
            if job.status == "queued" and jobs.may_start(connection, job.kind):
                jobs.start(connection, job.job_id)
                return job
    return None


def _run(settings: Settings, database: Database, job: Job, stop: threading.Event) -> None:
    log.info("Job %s started", job.job_id)
    with spawn("fairshelf.jobs.job_main") as child:
        child.send((settings, job))
        while child.process.poll() is None and not stop.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(UnavailableError), database.read() as connection:
                if jobs.get(connection, job.job_id).status in ("cancelled", "failed"):
                    break
    with database.write() as connection:
        jobs.finish(connection, job.job_id, "failed", error=f"The job's process {child.ending()}.")
        log.info("Job %s %s", job.job_id, jobs.get(connection, job.job_id).status)
