"""The page for trying the recommender out on a few books."""

import json
import shlex

from starlette.responses import Response

from fairshelf.console.site import Visit, route
from fairshelf.serving.lists import lists
from fairshelf.serving.lists.filters import ListOptions
from fairshelf.serving.lists.lists import NOBODY


def try_it(visit: Visit) -> Response:
    view = visit.service.live.view.with_model()
    book_ids = [book_id for book_id in dict.fromkeys(visit.query.getlist("book")) if book_id != visit.query.get("drop")]
    options = ListOptions.model_validate(visit.list_filters())
    find = ListOptions(q=visit.query.get("find", ""), exclude=book_ids, n=6)
    body = json.dumps({"books": book_ids} | options.model_dump(exclude_defaults=True), ensure_ascii=False)
    url = shlex.quote(f"{visit.request.base_url}recommend")
    return visit.render(
        "try",
        picked=[view.catalogue.books[view.catalogue.row_of(book_id)] for book_id in book_ids],
        found=lists.search(view, None, NOBODY, find).page()["items"],
        answer=lists.as_recommendations(lists.recommend_from(view, book_ids, options), None),
        curl=f'curl {url} -H "Authorization: Bearer $FAIRSHELF_API_KEY" -d {shlex.quote(body)}',
    )


ROUTES = [route("/try", try_it)]
