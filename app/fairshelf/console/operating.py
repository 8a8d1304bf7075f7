"""The overview, and models and jobs."""

from pydantic import TypeAdapter
from starlette.datastructures import UploadFile
from starlette.responses import Response

from fairshelf.console.site import Visit, go_to, route
from fairshelf.errors import InvalidError
from fairshelf.files.importers import FileKind
from fairshelf.files.options import ImportOptions
from fairshelf.store import census, jobs, models
from fairshelf.store.state import read_state
from fairshelf_model.config import PRESETS

_JOBS_SHOWN = 20


def overview(visit: Visit) -> Response:
    with visit.service.database.snapshot() as connection:
        active = read_state(connection).active_model
        model = models.get(connection, active) if active else None
        size, last = census.take(connection, model), jobs.newest_first(connection, 1, "train")
    visit.service.live.follow_model()
    books = int(visit.service.live.view.catalogue.listed.sum())
    return visit.render(
        "overview", books=books, size=size, model=model, job=next(iter(last), None), base=visit.request.base_url
    )


def models_and_jobs(visit: Visit) -> Response:
    with visit.service.database.snapshot() as connection:
        state, versions = read_state(connection), models.newest_first(connection)
        return visit.render("models", state=state, models=versions, jobs=jobs.newest_first(connection, _JOBS_SHOWN))


def retrain(visit: Visit) -> Response:
    with visit.service.database.write() as connection:
        jobs.enqueue_training(connection, PRESETS["default"].model_dump())
    return go_to("")


def cancel(visit: Visit) -> Response:
    with visit.service.database.write() as connection:
        jobs.cancel(connection, visit.field("job_id"))
    return go_to("/models")


def activate(visit: Visit) -> Response:
    visit.service.activate(visit.field("version") or None)
    return go_to("/models")


def upload(visit: Visit) -> Response:
    file = visit.form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        raise InvalidError("Choose a file to import.")
    names = ("scale", "dates", "columns", "dry_run", "skip_bad_rows")
    options = ImportOptions.model_validate({name: visit.field(name) for name in names if visit.field(name)})
    what: FileKind = TypeAdapter(FileKind).validate_python(visit.field("what"))
    with visit.service.database.write() as connection:
        jobs.enqueue_upload(connection, {"what": what, "options": options.model_dump()}, file.file.read())
    return go_to("/models#jobs")


ROUTES = [
    route("", overview),
    route("/", lambda _: go_to("")),
    route("/models", models_and_jobs),
    *(route(f"/{action.__name__}", action, "POST") for action in (retrain, cancel, activate, upload)),
]
