"""A reader's page, and trying the recommender out."""

import json
import shlex
from typing import Any

from pydantic import TypeAdapter
from starlette.responses import Response

from fairshelf.console import plots
from fairshelf.console.site import Visit, route
from fairshelf.errors import NotFoundError
from fairshelf.records import Id
from fairshelf.serving import lists, ratings
from fairshelf.serving.filters import ListOptions
from fairshelf.store import census, histories
from fairshelf.store.histories import NOBODY
from fairshelf_model.library import Kind

_HISTORY_SHOWN = 30
_RATINGS_IN_PLOT = 200_000
_FILTERS = ("age", "genre", "q", "next_in_series")


def reader(visit: Visit) -> Response:
    user_id = visit.query.get("id", "").strip()
    with visit.service.database.snapshot() as connection:
        if not user_id:
            return visit.render("readers", recent=census.recent_readers(connection, 12))
        found = histories.of_users(connection, [TypeAdapter(Id).validate_python(user_id)])[0]
        entries = histories.entries_of(connection, user_id, _HISTORY_SHOWN)
    if found.key is None:
        raise NotFoundError(f"There is no reader {user_id!r}. Ids must match exactly.")
    visit.service.live.follow_data()
    view = visit.service.live.view.with_model()
    estimator = view.model.trained.ratings
    return visit.render(
        "reader",
        user_id=user_id,
        reader=found,
        history=[(view.catalogue.books[entry.book], Kind(entry.kind).name.lower(), entry.rating) for entry in entries],
        bias=ratings.reader_bias(view, user_id, found),
        bars=plots.bias_bars(estimator.raters.judge(estimator.counted[:_RATINGS_IN_PLOT])[0].bias),
        answer=lists.recommend(view, user_id, found, ListOptions.model_validate(_filters(visit))),
    )


def try_it(visit: Visit) -> Response:
    view = visit.service.live.view.with_model()
    book_ids = [book_id for book_id in dict.fromkeys(visit.query.getlist("book")) if book_id != visit.query.get("drop")]
    options = ListOptions.model_validate(_filters(visit))
    find = ListOptions(q=visit.query.get("find", ""), exclude=book_ids, n=6)
    body = json.dumps({"books": book_ids} | options.model_dump(exclude_defaults=True), ensure_ascii=False)
    url = shlex.quote(f"{visit.request.base_url}recommend")
    return visit.render(
        "try",
        picked=[view.catalogue.books[view.catalogue.row_of(book_id)] for book_id in book_ids],
        found=lists.search(view, None, NOBODY, find)["items"],
        answer=lists.recommend_from(view, book_ids, options),
        curl=f'curl {url} -H "Authorization: Bearer $FAIRSHELF_API_KEY" -d {shlex.quote(body)}',
    )


def _filters(visit: Visit) -> dict[str, Any]:
    given: dict[str, Any] = {name: value for name in _FILTERS if (value := visit.query.get(name, "").strip())}
    return given | {"explain": True} | ({"genre": [given["genre"]]} if "genre" in given else {})


ROUTES = [route("/readers", reader), route("/try", try_it)]
