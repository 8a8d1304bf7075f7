"""Every kind of list. Each is an order over the works that `select` allows."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from fairshelf import clock
from fairshelf.errors import InvalidError, quoted
from fairshelf.serving.filters import ListOptions, select
from fairshelf.serving.live import View
from fairshelf.serving.pages import Page, Ranker, choose, make_page
from fairshelf.store.histories import NOBODY, Reader
from fairshelf.text import label, words
from fairshelf_model.arrays import Floats
from fairshelf_model.library import Interactions, Kind
from fairshelf_model.recommender.feedback import Taste
from fairshelf_model.recommender.largest import largest
from fairshelf_model.recommender.scorer import Ranking, best_allowed

Shelf = Literal["rating", "popularity", "newest"]

_RATINGS_TO_LEAD = 5
_SEARCH_SHORTLIST = 200
_NO_TASTE = Taste(np.zeros(0, np.int32), np.zeros(0, np.float32))


class Recommendations(Page):
    user_id: str | None
    model_version: str
    source: Literal["personal", "popular"]


def recommend(
    view: View, user_id: str | None, reader: Reader, options: ListOptions, subject: str = ""
) -> Recommendations:
    history, taste = _read(view.with_model(), reader)
    selection = select(view, options, reader.profile, history)
    page = make_page(view, selection, _personal(view, reader, taste), taste, options, f"for {user_id!r} {subject}")
    source: Literal["personal", "popular"] = "personal" if np.count_nonzero(taste.liking > 0) else "popular"
    return {"user_id": user_id, "model_version": view.model.version, "source": source, **page}


def rank(view: View, reader: Reader, options: ListOptions) -> Ranking:
    """The works on the first page of `recommend`."""
    history, taste = _read(view, reader)
    return choose(view, select(view, options, reader.profile, history).works, _personal(view, reader, taste), options)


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
    taste = Taste(np.array([work], np.int32), np.ones(1, np.float32))
    return make_page(view, selection, _personal(view, NOBODY, taste), taste, options, f"like {book_id!r} {user_id!r}")


def top(view: View, shelf: Shelf, user_id: str | None, reader: Reader, options: ListOptions) -> Page:
    if (scores := view.shelves.get((shelf, view.fewest_ratings))) is None:
        scores = view.shelves[shelf, view.fewest_ratings] = _shelf_scores(view, shelf)
    history, taste = _read(view, reader)
    selection = select(view, options, reader.profile, history)
    return make_page(view, selection, partial(best_allowed, scores), taste, options, f"top {shelf} {user_id!r}")


def search(view: View, user_id: str | None, reader: Reader, options: ListOptions) -> Page:
    """With no words, the catalogue by popularity. It needs no model."""
    history, taste = _read(view, reader)
    selection = select(view, options, reader.profile, history)
    scores = np.zeros(len(selection.works), np.float32)
    if view.loaded:
        scores += view.scorer.log_popularity / 20
    if selection.relevance is not None:
        scores += selection.relevance
        # Of equal matches, the title that is the query and little else comes first.
        asked = len(words(options.q or ""))
        for work in largest(scores, _SEARCH_SHORTLIST, selection.works).tolist():
            title = words((view.catalogue.books[work].title or "").partition(" (")[0])
            scores[work] += asked / max(len(title), asked)
    return make_page(view, selection, partial(best_allowed, scores), taste, options, f"search {user_id!r}")


def _read(view: View, reader: Reader) -> tuple[Interactions, Taste]:
    history = view.catalogue.by_work(reader.history)
    return history, view.loaded.trained.taste_of(history, reader.key) if view.loaded else _NO_TASTE


def _personal(view: View, reader: Reader, taste: Taste) -> Ranker:
    genres = reader.profile.favourite_genres
    favoured = view.catalogue.works_with("genre", map(label, genres)) if genres else None
    return lambda allowed, count: view.scorer.recommend(taste, allowed, count, favoured, reader.key is not None)


def _shelf_scores(view: View, shelf: Shelf) -> Floats:
    if shelf == "newest":
        arrivals: Floats = view.catalogue.facts["added_at"] / clock.SECOND
        return arrivals
    scores: Floats = np.log2(view.model.trending(time.time()) + 1e-300)
    if shelf == "popularity":
        return scores
    # A book with a handful of ratings follows all that have enough, and one with none follows by popularity.
    summaries = view.model.ledger.summaries[: len(scores)]
    rated = summaries["quality"] - 5 * (summaries["count"] < _RATINGS_TO_LEAD)
    return np.where(summaries["count"] >= view.fewest_ratings, rated, scores / 1000 - 6)
