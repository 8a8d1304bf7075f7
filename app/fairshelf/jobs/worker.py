"""Takes jobs from the queue, one at a time."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fairshelf.errors import UnavailableError
from fairshelf.jobs.processes import spawn
from fairshelf.settings import Settings
from fairshelf.store import jobs
from fairshelf.store.database import Database
from fairshelf.store.jobs import Job

_SECONDS_BETWEEN_LOOKS = 0.25

log = logging.getLogger(__name__)


def work(settings: Settings, database: Database, stop: threading.Event) -> None:
    while not stop.wait(_SECONDS_BETWEEN_LOOKS):
        try:
            if job := _claim(database):
                _run(settings, database, job, stop)
        except (UnavailableError, OSError) as error:
            log.warning("The worker is waiting: %s", error)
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


def _claim(database: Database) -> Job | None:
    # Looking needs no lock, and nearly always finds nothing.
    with database.read() as connection:
        unfinished = jobs.unfinished(connection)
    if not any(job.status == "queued" or jobs.is_abandoned(job) for job in unfinished):
        return None
    with database.write() as connection:
        jobs.may_start(connection, "train")
        for job in jobs.unfinished(connection):
            if job.status == "queued" and jobs.may_start(connection, job.kind):
                jobs.start(connection, job.job_id)
                return job
    return None


def _run(settings: Settings, database: Database, job: Job, stop: threading.Event) -> None:
    log.info("Job %s started", job.job_id)
    with spawn("fairshelf.jobs.process") as child:
        child.send((settings, job))
        while child.process.poll() is None and not stop.wait(_SECONDS_BETWEEN_LOOKS):
            pass
    with database.write() as connection:
        jobs.finish(connection, job.job_id, "failed", error=f"The job's process {child.ending()}.")
        log.info("Job %s %s", job.job_id, jobs.get(connection, job.job_id).status)
