"""Builds every kind of list. Each kind is an ordering of the works that `filters.select` allows."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Literal

import numpy as np

from fairshelf.common import clock
from fairshelf.common.errors import InvalidError, quoted
from fairshelf.domain.text import label, words
from fairshelf.serving.lists.arrangement import Ordering, Rules
from fairshelf.serving.lists.filters import ListOptions, select
from fairshelf.serving.lists.likeness import by_likeness, near_in_age
from fairshelf.serving.lists.pages import Listing, Page, Query
from fairshelf.serving.state.view import View
from fairshelf.store.histories import NOBODY as NOBODY
from fairshelf.store.histories import Reader
from fairshelf_model.arrays import Floats
from fairshelf_model.library import Interactions, Kind
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.scorer import best_allowed
from fairshelf_model.top_k import top_k

TopOrder = Literal["rating", "popularity", "newest"]

_RATINGS_TO_LEAD, _RATINGS_TO_RANK = 20, 5
_BEFORE_ANY_YEAR = -10_000
_SEARCH_SHORTLIST = 200
_FOR_ONE_TASTE, _FOR_ANYONE = Rules(), Rules(share_of_author=1 / 5)
"""A list that knows nothing of its reader should be the more varied."""
_NO_HISTORY = WeightedHistory(np.zeros(0, np.int32), np.zeros(0, np.float32))


class Recommendations(Page):
    user_id: str | None
    model_version: str
    source: Literal["personal", "popular"]


def recommend(view: View, user_id: str | None, reader: Reader, options: ListOptions, subject: str = "") -> Listing:
    """Recommends from a reader's history. `subject` binds the cursor when there is no user id to tell lists apart."""
    history, weighted_history = _histories(view.with_model(), reader)
    rules = _FOR_ONE_TASTE if len(history) else _FOR_ANYONE
    ordering = _personal_ordering(view, reader, weighted_history)
    query = Query(f"for {user_id!r} {subject}", history, weighted_history, ordering, rules)
    return Listing(view, query, select(view, options, reader.profile, history), options)


def as_recommendations(listing: Listing, user_id: str | None) -> Recommendations:
    is_personal = np.count_nonzero(listing.query.weighted_history.weights > 0)
    source: Literal["personal", "popular"] = "personal" if is_personal else "popular"
    return {"user_id": user_id, "model_version": listing.view.model.version, "source": source, **listing.page()}


def recommend_from(view: View, book_ids: Sequence[str], options: ListOptions) -> Listing:
    """Recommends to an anonymous reader whose whole history is the given books."""
    rows = {book_id: view.with_model().catalogue.find(book_id) for book_id in book_ids}
    if unknown := [book_id for book_id, row in rows.items() if row is None]:
        raise InvalidError(f"Not in the catalogue: {quoted(unknown)}.")
    reader = NOBODY._replace(history=_reads_of({row for row in rows.values() if row is not None}))
    return recommend(view, None, reader, options, repr(sorted(rows)))


def similar(view: View, book_id: str, user_id: str | None, reader: Reader, options: ListOptions) -> Listing:
    """Recommends from this book alone, which counts as read. The reader's profile and history only filter the list."""
    catalogue = view.with_model().catalogue
    work = int(catalogue.work_of[catalogue.row_of(book_id)])
    history = Interactions.joined([catalogue.by_work(reader.history), _reads_of([work])])
    weighted_history = WeightedHistory(np.array([work], np.int32), np.ones(1, np.float32))
    ordering, preferred = _personal_ordering(view, NOBODY, weighted_history), None
    if options.arrange:
        ordering, preferred = by_likeness(catalogue, work, ordering), near_in_age(catalogue, work)
    query = Query(f"like {book_id!r} {user_id!r}", history, weighted_history, ordering, _FOR_ONE_TASTE, preferred, True)
    return Listing(view, query, select(view, options, reader.profile, history), options)


def top(view: View, order: TopOrder, user_id: str | None, reader: Reader, options: ListOptions) -> Listing:
    if (scores := view.top_scores.get((order, view.fewest_ratings))) is None:
        scores = view.top_scores[order, view.fewest_ratings] = _top_scores(view, order)
    history, weighted_history = _histories(view, reader)
    # The opening of a series is seldom new, so it can't stand in for a new sequel, nor is it always well rated.
    rules = _FOR_ANYONE._replace(orders_series=order != "newest", lends_places=order != "rating")
    query = Query(f"top {order} {user_id!r}", history, weighted_history, partial(best_allowed, scores), rules)
    return Listing(view, query, select(view, options, reader.profile, history), options)


def search(view: View, user_id: str | None, reader: Reader, options: ListOptions) -> Listing:
    """Ranks works by relevance to the query, or by popularity if there is no query. It works without a model."""
    history, weighted_history = _histories(view, reader)
    selection = select(view, options, reader.profile, history)
    scores = np.zeros(len(selection.works), np.float32)
    if view.loaded:
        scores += view.scorer.log_popularity / 20
    if selection.relevance is not None:
        scores += selection.relevance
        # Among equal matches, prefer the title with the fewest words beyond the query.
        query_length = len(words(options.q or ""))
        for work in top_k(scores, _SEARCH_SHORTLIST, selection.works).tolist():
            title = words((view.catalogue.books[work].title or "").partition(" (")[0])
            scores[work] += query_length / max(len(title), query_length)
    # Someone who names a book or an author wants just that.
    rules = Rules(share_of_author=1, orders_series=False) if options.q else _FOR_ANYONE
    query = Query(f"search {user_id!r}", history, weighted_history, partial(best_allowed, scores), rules)
    return Listing(view, query, selection, options)


def _reads_of(rows: Collection[int]) -> Interactions:
    books, undated = np.fromiter(rows, np.int32), np.full(len(rows), np.nan)
    reads = np.full(len(rows), Kind.READ, np.int8)
    return Interactions(np.zeros_like(books), books, undated.astype(np.float32), reads, undated, undated)


def _histories(view: View, reader: Reader) -> tuple[Interactions, WeightedHistory]:
    """Returns the reader's history by work, and their weighted history, which is empty if no model is loaded."""
    history = view.catalogue.by_work(reader.history)
    return history, view.loaded.trained.weigh(history, reader.key) if view.loaded else _NO_HISTORY


def _personal_ordering(view: View, reader: Reader, weighted_history: WeightedHistory) -> Ordering:
    genres = reader.profile.favourite_genres
    favoured = view.catalogue.works_with("genre", map(label, genres)) if genres else None
    return lambda allowed, count: view.scorer.recommend(
        weighted_history, allowed, count, favoured, reader.key is not None
    )


def _top_scores(view: View, order: TopOrder) -> Floats:
    if order == "newest":
        # A book of no year, or of one far ahead, comes after the rest. Within a year, the latest arrival comes first.
        years = view.catalogue.years.astype(np.float64)
        arrivals = view.catalogue.facts["added_at"] / (2.0 * clock.now())
        newness: Floats = np.where(years <= datetime.now(UTC).year + 1, years, _BEFORE_ANY_YEAR) + arrivals
        return newness
    scores: Floats = np.log2(view.model.recent_reads() + 1e-300)
    if order == "popularity":
        return scores
    # Good books with many ratings come first, then any with a few, then with fewer, then unrated ones by trending.
    summaries = view.model.live_scores.summaries[: len(scores)]
    quality, count = summaries["quality"], summaries["count"]
    leads = (count >= _RATINGS_TO_LEAD) & (quality >= view.model.trained.ratings.mean)
    return np.where(
        count >= view.fewest_ratings, quality - 5 * ~leads - 5 * (count < _RATINGS_TO_RANK), scores / 1000 - 12
    )
