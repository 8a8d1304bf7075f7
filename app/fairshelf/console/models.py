"""The page of models and jobs, and uploads."""

from pydantic import TypeAdapter
from starlette.datastructures import UploadFile
from starlette.responses import Response

from fairshelf.common.errors import InvalidError
from fairshelf.console.site import Visit, route
from fairshelf.imports.importers import FileKind
from fairshelf.imports.options import ImportOptions
from fairshelf.operations import jobs, models

_JOBS_SHOWN = 20


def models_and_jobs(visit: Visit) -> Response:
    recent = jobs.newest_first(visit.service, _JOBS_SHOWN)
    state, versions = models.newest_first(visit.service.database)
    return visit.render("models", state=state, models=versions, jobs=recent)


def cancel(visit: Visit) -> Response:
    jobs.cancel(visit.service, visit.field("job_id"))
    return visit.go_to("/models")


def activate(visit: Visit) -> Response:
    models.activate_and_serve(visit.service, visit.field("version") or None)
    return visit.go_to("/models")


def upload(visit: Visit) -> Response:
    file = visit.form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        raise InvalidError("Choose a file to import.")
    names = ("scale", "dates", "columns", "dry_run", "skip_bad_rows")
    options = ImportOptions.model_validate({name: visit.field(name) for name in names if visit.field(name)})
    what: FileKind = TypeAdapter(FileKind).validate_python(visit.field("what"))
    jobs.upload(visit.service, what, options, file.file.read())
    return visit.go_to("/models#jobs")


ROUTES = [
    route("/models", models_and_jobs),
    *(route(f"/{action.__name__}", action, "POST") for action in (cancel, activate, upload)),
]
