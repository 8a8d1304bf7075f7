"""The ratings page: the books whose debiased ratings differ most from their raw means, and suspect books."""

import numpy as np
from starlette.responses import Response

from fairshelf.console.site import Visit, route
from fairshelf.domain.records import Book
from fairshelf.serving import ratings

_ROWS_SHOWN = 10
_RATINGS_TO_COMPARE = 10


def ratings_page(visit: Visit) -> Response:
    view = visit.service.live.view.with_model()
    summaries = view.model.live_scores.summaries[: len(view.catalogue.books)]
    rows = np.flatnonzero(view.catalogue.listed & (summaries["count"] >= _RATINGS_TO_COMPARE))
    shifts = (summaries["quality"] - summaries["raw_mean"])[rows]

    def leading(sign: int) -> list[tuple[Book, ratings.BookRating]]:
        order = np.argsort(-sign * shifts)[: min(_ROWS_SHOWN, int((sign * shifts > 0).sum()))]
        return [(view.catalogue.books[row], ratings.book_rating(view, row)) for row in rows[order].tolist()]

    return visit.render(
        "ratings", overrated=leading(-1), underrated=leading(1), suspects=ratings.suspects(view, _ROWS_SHOWN)
    )


ROUTES = [route("/ratings", ratings_page)]
