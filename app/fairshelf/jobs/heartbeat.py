"""Keeps a running job's row in the store up to date: its heartbeat, its progress and its outcome.

This is only bookkeeping. It wraps every job, whether job_main.py or a command does the work.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from fairshelf.common.errors import ConflictError, FairshelfError, UnavailableError
from fairshelf.imports.chunks import Observer
from fairshelf.imports.summary import Summary
from fairshelf.store import jobs
from fairshelf.store.database import Database
from fairshelf_model.library import Progress

_SECONDS_BETWEEN_REPORTS = 0.5


class RunningJob(Observer):
    """The handle through which a job reports progress. Reporting raises once the job has been stopped."""

    def __init__(self, job_id: str, observer: Progress) -> None:
        self.job_id, self._observer = job_id, observer
        self.state = "Starting", 0.0
        self.stopped = False
        self.result: dict[str, Any] | None = None

    def report(self, stage: str, done: float) -> None:
        if self.stopped:
            raise ConflictError("The job was stopped.")
        self.state = stage, done
        self._observer(stage, done)

    def record(self, connection: sa.Connection, summary: Summary) -> None:
        """Records how many rows an import has stored so far, in the transaction that stores them."""
        if not jobs.record_stored(connection, self.job_id, {"added": summary.added, "updated": summary.updated}):
            raise ConflictError("The job was stopped.")


@contextmanager
def running(database: Database, job_id: str, observer: Progress = lambda *_: None) -> Iterator[RunningJob]:
    """Sends heartbeats for a started job while the block runs, then records whether it succeeded or failed."""
    job, ended = RunningJob(job_id, observer), threading.Event()

    def keep_alive() -> None:
        while not ended.wait(_SECONDS_BETWEEN_REPORTS):
            with suppress(UnavailableError, OSError), database.write() as connection:
                job.stopped = not jobs.report(connection, job_id, *job.state)

    thread = threading.Thread(target=keep_alive, daemon=True)
    thread.start()
    try:
        yield job
        with database.write() as connection:
            jobs.finish(connection, job_id, "succeeded", result=job.result)
            _redact(database, connection, job_id)
    except BaseException as error:
        ended_job = None
        with suppress(UnavailableError, OSError), database.write() as connection:
            jobs.finish(connection, job_id, "failed", error=_cause(error))
            ended_job = jobs.get(connection, job_id)
            _redact(database, connection, job_id)
        if ended_job and ended_job.result and ended_job.error and not _is_unexpected(error):
            # Raise the job's recorded error instead, because it also says what was stored before the failure.
            raise ConflictError(ended_job.error) from None
        raise
    finally:
        ended.set()
        thread.join()
        # The job's upload was just deleted, but SQLite's write-ahead log may still hold an erased reader's rows.
        database.clear_log()


@contextmanager
def run_here(database: Database, kind: str, options: dict[str, Any], observer: Progress) -> Iterator[RunningJob]:
    """Registers the block as a job run by this process, first waiting until no other job is in its way."""
    while True:
        with database.write() as connection:
            jobs.fail_abandoned(connection)
            if jobs.may_start(connection, kind):
                job_id = jobs.enqueue(connection, kind, options)
                jobs.start(connection, job_id)
                break
        observer("Waiting for another job to finish", 0)
        time.sleep(_SECONDS_BETWEEN_REPORTS)
    with running(database, job_id, observer) as job:
        yield job


def _redact(database: Database, connection: sa.Connection, job_id: str) -> None:
    """Removes the job's messages if they quote an erased reader's id."""
    # The job's outcome must be recorded even if the erasure key is missing.
    with suppress(ConflictError):
        jobs.redact(connection, lambda names: bool(database.erasures.times(connection, list(names))), job_id)


def _is_unexpected(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, FairshelfError | OSError)


def _cause(error: BaseException) -> str:
    if _is_unexpected(error):
        return f"An unexpected {type(error).__name__}; the worker's log has the details."
    return str(error) if isinstance(error, Exception) else "It was interrupted."
