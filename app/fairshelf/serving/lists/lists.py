"""Every kind of list. Each is an order over the works that `select` allows."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from fairshelf.common import clock
from fairshelf.common.errors import InvalidError, quoted
from fairshelf.domain.text import label, words
from fairshelf.serving.lists.filters import ListOptions, select
from fairshelf.serving.lists.pages import Ordering, Page, choose, make_page
from fairshelf.serving.state.view import View
from fairshelf.store.histories import NOBODY as NOBODY
from fairshelf.store.histories import Reader
from fairshelf_model.arrays import Floats
from fairshelf_model.library import Interactions, Kind
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.scorer import Ranking, best_allowed
from fairshelf_model.top_k import top_k

TopOrder = Literal["rating", "popularity", "newest"]

_RATINGS_TO_LEAD = 5
_SEARCH_SHORTLIST = 200
_NO_HISTORY = WeightedHistory(np.zeros(0, np.int32), np.zeros(0, np.float32))


class Recommendations(Page):
    user_id: str | None
    model_version: str
    source: Literal["personal", "popular"]


def recommend(
    view: View, user_id: str | None, reader: Reader, options: ListOptions, subject: str = ""
) -> Recommendations:
    history, weighted_history = _read(view.with_model(), reader)
    selection = select(view, options, reader.profile, history)
    page = make_page(
        view,
        selection,
        _personal(view, reader, weighted_history),
        weighted_history,
        options,
        f"for {user_id!r} {subject}",
    )
    source: Literal["personal", "popular"] = "personal" if np.count_nonzero(weighted_history.weights > 0) else "popular"
    return {"user_id": user_id, "model_version": view.model.version, "source": source, **page}


def rank(view: View, reader: Reader, options: ListOptions) -> Ranking:
    """The works on the first page of `recommend`."""
    history, weighted_history = _read(view, reader)
    return choose(
        view, select(view, options, reader.profile, history).works, _personal(view, reader, weighted_history), options
    )


def recommend_from(view: View, book_ids: Sequence[str], options: ListOptions) -> Recommendations:
    rows = {book_id: view.with_model().catalogue.find(book_id) for book_id in book_ids}
    if unknown := [book_id for book_id, row in rows.items() if row is None]:
        raise InvalidError(f"Not in the catalogue: {quoted(unknown)}.")
    books = np.array(list(set(rows.values())), np.int32)
    nothing = np.full(len(books), np.nan, np.float32)
    history = Interactions(
        np.zeros_like(books), books, nothing, np.full(len(books), Kind.READ, np.int8), nothing, nothing
    )
    return recommend(view, None, NOBODY._replace(history=history), options, repr(sorted(rows)))


def similar(view: View, book_id: str, user_id: str | None, reader: Reader, options: ListOptions) -> Page:
    work = view.with_model().catalogue.work_of[view.catalogue.row_of(book_id)]
    selection = select(view, options, reader.profile, view.catalogue.by_work(reader.history))
    selection.works[work] = False
    weighted_history = WeightedHistory(np.array([work], np.int32), np.ones(1, np.float32))
    return make_page(
        view,
        selection,
        _personal(view, NOBODY, weighted_history),
        weighted_history,
        options,
        f"like {book_id!r} {user_id!r}",
    )


def top(view: View, order: TopOrder, user_id: str | None, reader: Reader, options: ListOptions) -> Page:
    if (scores := view.top_scores.get((order, view.fewest_ratings))) is None:
        scores = view.top_scores[order, view.fewest_ratings] = _top_scores(view, order)
    history, weighted_history = _read(view, reader)
    selection = select(view, options, reader.profile, history)
    return make_page(
        view, selection, partial(best_allowed, scores), weighted_history, options, f"top {order} {user_id!r}"
    )


def search(view: View, user_id: str | None, reader: Reader, options: ListOptions) -> Page:
    """With no words, the catalogue by popularity. It needs no model."""
    history, weighted_history = _read(view, reader)
    selection = select(view, options, reader.profile, history)
    scores = np.zeros(len(selection.works), np.float32)
    if view.loaded:
        scores += view.scorer.log_popularity / 20
    if selection.relevance is not None:
        scores += selection.relevance
        # Of equal matches, the title that is the query and little else comes first.
        asked = len(words(options.q or ""))
        for work in top_k(scores, _SEARCH_SHORTLIST, selection.works).tolist():
            title = words((view.catalogue.books[work].title or "").partition(" (")[0])
            scores[work] += asked / max(len(title), asked)
    return make_page(view, selection, partial(best_allowed, scores), weighted_history, options, f"search {user_id!r}")


def _read(view: View, reader: Reader) -> tuple[Interactions, WeightedHistory]:
    history = view.catalogue.by_work(reader.history)
    return history, view.loaded.trained.weigh(history, reader.key) if view.loaded else _NO_HISTORY


def _personal(view: View, reader: Reader, weighted_history: WeightedHistory) -> Ordering:
    genres = reader.profile.favourite_genres
    favoured = view.catalogue.works_with("genre", map(label, genres)) if genres else None
    return lambda allowed, count: view.scorer.recommend(
        weighted_history, allowed, count, favoured, reader.key is not None
    )


def _top_scores(view: View, order: TopOrder) -> Floats:
    if order == "newest":
        arrivals: Floats = view.catalogue.facts["added_at"] / clock.SECOND
        return arrivals
    scores: Floats = np.log2(view.model.recent_reads(time.time()) + 1e-300)
    if order == "popularity":
        return scores
    # A book with a handful of ratings follows all that have enough, and one with none follows by popularity.
    summaries = view.model.live_scores.summaries[: len(scores)]
    rated = summaries["quality"] - 5 * (summaries["count"] < _RATINGS_TO_LEAD)
    return np.where(summaries["count"] >= view.fewest_ratings, rated, scores / 1000 - 6)
