"""Starts, lists and cancels jobs."""

from fairshelf.imports.importers import FileKind
from fairshelf.imports.options import ImportOptions
from fairshelf.serving.service import Service
from fairshelf.store import jobs
from fairshelf.store.jobs import Job as Job
from fairshelf.store.jobs import JobStatus as JobStatus
from fairshelf_model.config import TrainingConfig


def retrain(service: Service, config: TrainingConfig) -> str:
    with service.database.write() as connection:
        return jobs.enqueue_training(connection, config.model_dump())


def upload(service: Service, kind: FileKind, options: ImportOptions, content: bytes) -> str:
    with service.database.write() as connection:
        return jobs.enqueue_upload(connection, {"what": kind, "options": options.model_dump()}, content)


def get(service: Service, job_id: str) -> Job:
    with service.database.read() as connection:
        job = jobs.get(connection, job_id)
    if job.status == "succeeded":
        # A client that is told of a new model should get it in its next request to this process.
        service.live.follow_model()
    return job


def newest_first(service: Service, count: int, kind: str | None = None) -> list[Job]:
    with service.database.read() as connection:
        return jobs.newest_first(connection, count, kind)


def cancel(service: Service, job_id: str) -> Job:
    with service.database.write() as connection:
        return jobs.cancel(connection, job_id)
