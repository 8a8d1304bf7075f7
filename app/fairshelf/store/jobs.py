"""The job queue. One job runs at a time, and one that stops reporting is taken for dead."""

import uuid
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from fairshelf import clock
from fairshelf.errors import NotFoundError
from fairshelf.store.schema import jobs

JobStatus = Literal["queued", "running", "succeeded", "rejected", "failed", "cancelled"]

SECONDS_OF_SILENCE = 20


class Job(NamedTuple):
    job_id: str
    kind: str
    options: dict[str, Any]
    status: JobStatus
    progress: float
    stage: str | None
    error: str | None
    model_version: str | None
    created_at: int
    started_at: int | None
    alive_at: int | None
    finished_at: int | None


def get(connection: sa.Connection, job_id: str) -> Job:
    row = connection.execute(sa.select(jobs).where(jobs.c.job_id == job_id)).first()
    if row is None:
        raise NotFoundError(f"There is no job {job_id!r}.")
    return Job(*row)


def unfinished(connection: sa.Connection) -> list[Job]:
    query = sa.select(jobs).where(jobs.c.status.in_(["queued", "running"])).order_by(jobs.c.created_at)
    return [Job(*row) for row in connection.execute(query)]


def enqueue(connection: sa.Connection, kind: str, options: dict[str, Any]) -> str:
    """Asking again for what is already waiting returns that job."""
    for job in unfinished(connection):
        if (job.status, job.kind, job.options) == ("queued", kind, options):
            return job.job_id
    job_id = uuid.uuid4().hex
    values = {"job_id": job_id, "kind": kind, "options": options, "status": "queued", "progress": 0}
    connection.execute(sa.insert(jobs).values(**values, created_at=clock.now()))
    return job_id


def is_abandoned(job: Job) -> bool:
    return job.status == "running" and (job.alive_at or 0) < clock.now() - SECONDS_OF_SILENCE * clock.SECOND


def is_idle(connection: sa.Connection) -> bool:
    """Whether a job may start. Marks abandoned ones as failed."""
    running = [job for job in unfinished(connection) if job.status == "running"]
    for job in filter(is_abandoned, running):
        finish(connection, job.job_id, "failed", error="Its worker stopped. Start the job again.")
    return all(map(is_abandoned, running))


def start(connection: sa.Connection, job_id: str) -> None:
    now = clock.now()
    connection.execute(
        sa.update(jobs).where(jobs.c.job_id == job_id).values(status="running", started_at=now, alive_at=now)
    )


def report(connection: sa.Connection, job_id: str, stage: str, progress: float) -> bool:
    """Says that the job is alive. False if it is no longer meant to run."""
    return _update_running(connection, job_id, stage=stage, progress=progress, alive_at=clock.now())


def finish(connection: sa.Connection, job_id: str, status: JobStatus, **outcome: Any) -> bool:
    """False if the job had already ended."""
    if status in ("succeeded", "rejected"):
        outcome["progress"] = 1
    return _update_running(connection, job_id, status=status, stage=None, finished_at=clock.now(), **outcome)


def _update_running(connection: sa.Connection, job_id: str, **values: Any) -> bool:
    running = (jobs.c.job_id == job_id) & (jobs.c.status == "running")
    return connection.execute(sa.update(jobs).where(running).values(**values)).rowcount > 0
