"""A reader's page."""

from pydantic import TypeAdapter
from starlette.responses import Response

from fairshelf.console import plots
from fairshelf.console.site import Visit, route
from fairshelf.domain.records import Id
from fairshelf.operations import readers
from fairshelf.serving import ratings
from fairshelf.serving.lists import lists
from fairshelf.serving.lists.filters import ListOptions
from fairshelf_model.library import Kind

_HISTORY_SHOWN = 30
_RATINGS_IN_PLOT = 200_000


def reader(visit: Visit) -> Response:
    user_id = visit.query.get("id", "").strip()
    if not user_id:
        return visit.render("readers", recent=readers.recently_active(visit.service, 12))
    entries = readers.history(visit.service, TypeAdapter(Id).validate_python(user_id), _HISTORY_SHOWN)
    found = readers.look_up(visit.service, user_id)
    view = visit.service.live.view.with_model()
    estimator = view.model.trained.ratings
    return visit.render(
        "reader",
        user_id=user_id,
        reader=found,
        history=[(view.catalogue.books[entry.book], Kind(entry.kind).name.lower(), entry.rating) for entry in entries],
        bias=ratings.reader_bias(view, user_id, found),
        bars=plots.bias_bars(estimator.raters.judge(estimator.counted[:_RATINGS_IN_PLOT])[0].bias),
        answer=lists.as_recommendations(
            lists.recommend(view, user_id, found, ListOptions.model_validate(visit.list_filters())), user_id
        ),
    )


ROUTES = [route("/readers", reader)]
