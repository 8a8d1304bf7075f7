"""The job queue. One job of each kind runs at a time, and a job that stops reporting is presumed dead.

Job times come from the database's clock, since the machines' own clocks differ.
"""

import re
import uuid
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.errors import ConflictError, NotFoundError
from fairshelf.store import sql
from fairshelf.store.schema import jobs, uploads

JobStatus = Literal["queued", "running", "succeeded", "rejected", "failed", "cancelled"]

SECONDS_OF_SILENCE = 15
_QUOTATION = re.compile(r"""(?<!\w)'[^'\n]*'|"[^"\n]*\"""")
_SEPARATOR = re.compile(r"[,;|]|\\t")
_REDACTED = "Its message was removed, since it named a reader who has been erased."


class Job(NamedTuple):
    job_id: str
    kind: str
    options: dict[str, Any]
    status: JobStatus
    progress: float
    stage: str | None
    error: str | None
    model_version: str | None
    result: dict[str, Any] | None
    created_at: int
    started_at: int | None
    alive_at: int | None
    finished_at: int | None


_SELECT = sa.select(*jobs.c[Job._fields])


def get(connection: sa.Connection, job_id: str) -> Job:
    row = connection.execute(_SELECT.where(jobs.c.job_id == job_id)).first()
    if row is None:
        raise NotFoundError(f"There is no job {job_id!r}.")
    return Job(*row)


def unfinished(connection: sa.Connection) -> list[Job]:
    query = _SELECT.where(jobs.c.status.in_(["queued", "running"])).order_by(jobs.c.created_at)
    return [Job(*row) for row in connection.execute(query)]


def newest_first(connection: sa.Connection, count: int, kind: str | None = None) -> list[Job]:
    query = _SELECT.order_by(jobs.c.created_at.desc()).limit(count)
    return [Job(*row) for row in connection.execute(query.where(jobs.c.kind == kind) if kind else query)]


def count_by_status(connection: sa.Connection) -> list[tuple[str, str, int]]:
    """Returns (kind, status, count) for the jobs that have ended."""
    query = sa.select(jobs.c.kind, jobs.c.status, sa.func.count()).where(jobs.c.finished_at.is_not(None))
    return [
        (kind, status, count) for kind, status, count in connection.execute(query.group_by(jobs.c.kind, jobs.c.status))
    ]


def fruitless_ids(connection: sa.Connection) -> list[str]:
    """Returns the ids of the jobs that failed or were cancelled."""
    return list(connection.scalars(sa.select(jobs.c.job_id).where(jobs.c.status.in_(["failed", "cancelled"]))))


def cancel(connection: sa.Connection, job_id: str) -> Job:
    if (status := get(connection, job_id).status) == "queued":
        start(connection, job_id)
    if not finish(connection, job_id, "cancelled") and status != "cancelled":
        raise ConflictError(f"The job has already ended: it {'was rejected' if status == 'rejected' else status}.")
    return get(connection, job_id)


def enqueue_training(connection: sa.Connection, config: dict[str, Any]) -> str:
    """Queues a training job and returns its id. If an identical job is already queued, returns that one's id."""
    for job in unfinished(connection):
        if (job.status, job.kind, job.options) == ("queued", "train", config):
            return job.job_id
    return enqueue(connection, "train", config)


def enqueue_upload(connection: sa.Connection, options: dict[str, Any], content: bytes) -> str:
    """Queues an import job. Its file stays in the database until it ends, so that any machine can run it."""
    job_id = enqueue(connection, "import", options)
    if connection.dialect.name == "sqlite":
        # SQLite would copy a bound value twice.
        row = connection.execute(sa.insert(uploads).values(job_id=job_id, content=sa.func.zeroblob(len(content))))
        with connection.connection.blobopen(uploads.name, "content", row.lastrowid) as blob:
            blob.write(content)
    else:
        connection.execute(sa.insert(uploads).values(job_id=job_id, content=content))
    return job_id


def upload_of(connection: sa.Connection, job_id: str) -> bytes:
    content: bytes = connection.execute(sa.select(uploads.c.content).where(uploads.c.job_id == job_id)).scalar_one()
    return content


def enqueue(connection: sa.Connection, kind: str, options: dict[str, Any]) -> str:
    job_id = uuid.uuid4().hex
    values = {"job_id": job_id, "kind": kind, "options": options, "status": "queued", "progress": 0}
    connection.execute(sa.insert(jobs).values(**values, created_at=sql.now(connection)))
    return job_id


def is_abandoned(connection: sa.Connection, job: Job) -> bool:
    return job.status == "running" and (job.alive_at or 0) < sql.now(connection) - SECONDS_OF_SILENCE * clock.SECOND


def fail_abandoned(connection: sa.Connection) -> None:
    for job in unfinished(connection):
        if is_abandoned(connection, job):
            finish(connection, job.job_id, "failed", error="Its worker stopped. Start the job again.")


def may_start(connection: sa.Connection, kind: str) -> bool:
    """Training waits for jobs of every kind, so that it never sees half an import."""
    return not any(job.status == "running" and kind in ("train", job.kind) for job in unfinished(connection))


def start(connection: sa.Connection, job_id: str) -> None:
    now = sql.now(connection)
    connection.execute(
        sa.update(jobs).where(jobs.c.job_id == job_id).values(status="running", started_at=now, alive_at=now)
    )


def report(connection: sa.Connection, job_id: str, stage: str, progress: float) -> bool:
    """Records a job's heartbeat and progress. Returns False if the job should no longer be running."""
    return _update_running(connection, job_id, stage=stage, progress=progress, alive_at=sql.now(connection))


def record_stored(connection: sa.Connection, job_id: str, counts: dict[str, int]) -> bool:
    """Records what an import has stored so far. Returns False if the job should no longer be running."""
    return _update_running(connection, job_id, result=counts, alive_at=sql.now(connection))


def finish(connection: sa.Connection, job_id: str, status: JobStatus, **outcome: Any) -> bool:
    """Ends a running job with this status, and deletes its upload. Returns False if it had already ended."""
    if status in ("succeeded", "rejected"):
        outcome["progress"] = 1
    elif (job := get(connection, job_id)).kind == "import":
        outcome["error"] = _with_rows_kept(job, outcome.get("error"))
    connection.execute(sa.delete(uploads).where(uploads.c.job_id == job_id))
    return _update_running(connection, job_id, status=status, stage=None, finished_at=sql.now(connection), **outcome)


def redact(connection: sa.Connection, is_erased: Callable[[set[str]], bool], job_id: str | None = None) -> None:
    """Removes the messages of ended imports that quote an erased reader's id, even within a longer text.

    If `job_id` is given, only that job is checked.
    """
    ended = _SELECT.where(jobs.c.kind == "import", jobs.c.finished_at.is_not(None))
    for job in map(Job._make, connection.execute(ended.where(jobs.c.job_id == job_id) if job_id else ended).all()):
        given = job.options.get("options", {})
        text = "\n".join([job.error or "", *(job.result or {}).get("report", [])])
        names = {*given.get("anonymous", []), *given.get("not_anonymous", [])}
        for quotation in (found[1:-1] for found in _QUOTATION.findall(text)):
            names |= {quotation, *quotation.split(), *(part.strip(' "') for part in _SEPARATOR.split(quotation))}
        if is_erased(names):
            counts = {name: value for name, value in (job.result or {}).items() if isinstance(value, int)}
            values = {"error": job.error and _REDACTED, "result": counts | {"report": [_REDACTED]} if counts else None}
            connection.execute(
                sa.update(jobs)
                .where(jobs.c.job_id == job.job_id)
                .values(options={"what": job.options["what"]}, **values)
            )


def _with_rows_kept(job: Job, error: str | None) -> str:
    if job.result is None:
        return error or "It was cancelled before it had stored anything."
    return (
        f"{error or 'It was cancelled.'} What it had stored is kept: {job.result['added']:,} rows added and "
        f"{job.result['updated']:,} updated. To finish, import the same file again."
    )


def _update_running(connection: sa.Connection, job_id: str, **values: Any) -> bool:
    running = (jobs.c.job_id == job_id) & (jobs.c.status == "running")
    return connection.execute(sa.update(jobs).where(running).values(**values)).rowcount > 0
