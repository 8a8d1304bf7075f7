"""The admin routes for retraining, jobs and model versions."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import Field, ValidationError
from typing_extensions import TypedDict

from fairshelf.api.ratings import Count
from fairshelf.api.routing import Served, router
from fairshelf.common import clock
from fairshelf.common.errors import InvalidError, explain
from fairshelf.common.keys import Access
from fairshelf.domain.records import Id, Record
from fairshelf.operations import jobs, models
from fairshelf_model.config import Preset, configure

for_admins = router(Access.ADMIN, "Admin")


class Retrain(Record):
    preset: Preset = "default"
    config: dict[str, Any] = Field({}, description="Hyperparameters to change in the preset.", examples=[{"seed": 1}])


class JobStarted(TypedDict):
    job_id: str


class JobState(TypedDict):
    job_id: str
    kind: str
    status: jobs.JobStatus
    progress: float
    stage: str | None
    error: str | None
    model_version: str | None
    result: dict[str, Any] | None
    created_at: datetime | None
    finished_at: datetime | None


class Jobs(TypedDict):
    items: list[JobState]


class ModelState(TypedDict):
    version: str
    active: bool
    created_at: datetime | None
    config: dict[str, Any]
    metrics: dict[str, Any] | None
    rejection: str | None


class Models(TypedDict):
    items: list[ModelState]


@for_admins.post("/admin/retrain", status_code=202)
def retrain(service: Served, body: Retrain = Retrain()) -> JobStarted:  # noqa: B008
    """Starts a job that trains the recommender and the rating model. The active model serves until it is done."""
    try:
        config = configure(body.preset, body.config)
    except ValidationError as error:
        raise InvalidError(f"config.{explain(error.errors()[0])}") from None
    return {"job_id": jobs.retrain(service, config)}


@for_admins.get("/admin/jobs/{job_id}")
def get_job(service: Served, job_id: Id) -> JobState:
    """Returns a job's status, progress and result."""
    return _job_state(jobs.get(service, job_id))


@for_admins.get("/admin/jobs")
def list_jobs(service: Served, query: Annotated[Count, Query()]) -> Jobs:
    """Lists jobs, newest first."""
    return {"items": [_job_state(job) for job in jobs.newest_first(service, query.n)]}


@for_admins.post("/admin/jobs/{job_id}/cancel")
def cancel_job(service: Served, job_id: Id) -> JobState:
    """Cancels a queued or running job."""
    return _job_state(jobs.cancel(service, job_id))


@for_admins.post("/admin/models/rollback")
def roll_back(service: Served) -> ModelState:
    """Activates the model that was active before this one."""
    row = models.activate_and_serve(service, None)
    return _model_state(row, row.version)


@for_admins.get("/admin/models")
def list_models(service: Served) -> Models:
    """Lists the model versions, newest first."""
    state, rows = models.newest_first(service.database)
    return {"items": [_model_state(row, state.active_model) for row in rows]}


@for_admins.post("/admin/models/{version}/activate")
def activate_model(service: Served, version: Id) -> ModelState:
    """Activates a model version, even a rejected one, unless its training diverged."""
    return _model_state(models.activate_and_serve(service, version), version)


def _job_state(job: jobs.Job) -> JobState:
    return {
        "job_id": job.job_id,
        "kind": job.kind,
        "status": job.status,
        "progress": round(job.progress, 3),
        "stage": job.stage,
        "error": job.error,
        "model_version": job.model_version,
        "result": job.result,
        "created_at": clock.to_datetime(job.created_at),
        "finished_at": clock.to_datetime(job.finished_at),
    }


def _model_state(row: models.ModelRow, active: str | None) -> ModelState:
    return {
        "version": row.version,
        "active": row.version == active,
        "created_at": clock.to_datetime(row.created_at),
        "config": row.config,
        "metrics": row.metrics,
        "rejection": row.rejection,
    }
