"""The first page: the size of the library, and the live model."""

from starlette.responses import Response

from fairshelf.console.site import Visit, route
from fairshelf.operations import jobs, status
from fairshelf_model.config import PRESETS


def overview(visit: Visit) -> Response:
    # Read the job before the model, so that a job that has just succeeded is never shown beside the old model.
    job = next(iter(jobs.newest_first(visit.service, 1, "train")), None)
    model, size = status.overview(visit.service)
    books = int(visit.service.live.view.catalogue.listed.sum())
    return visit.render("overview", books=books, size=size, model=model, job=job, base=visit.request.base_url)


def retrain(visit: Visit) -> Response:
    jobs.retrain(visit.service, PRESETS["default"])
    return visit.go_to("")


ROUTES = [route("", overview), route("/", lambda visit: visit.go_to("")), route("/retrain", retrain, "POST")]
