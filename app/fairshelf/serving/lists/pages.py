"""Turns a ranking of the selected works into one page of a response."""

import struct
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Annotated, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from fairshelf.domain.records import Book
from fairshelf.domain.text import label
from fairshelf.serving.lists import cursors
from fairshelf.serving.lists.filters import Filters, ListOptions, Selection
from fairshelf.serving.lists.reasons import Reason, reasons_for
from fairshelf.serving.state.view import View
from fairshelf_model.arrays import Mask
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.scorer import Ranking

Ordering = Callable[[Mask, int], Ranking]
"""A function that takes a mask of allowed works and a count, and returns that many of the best."""

DEPTH = 1000
_SCORE_STEPS = 10_000
_FILTERS = set(Filters.model_fields)


class Item(TypedDict):
    book_id: Annotated[str, Field(examples=["the-bfg"])]
    title: Annotated[str | None, Field(examples=["The BFG"])]
    authors: Annotated[tuple[str, ...], Field(examples=[["Roald Dahl"]])]
    isbn: str | None
    image_url: str | None
    score: Annotated[float, Field(description="Orders this list, and means nothing outside it.")]
    debiased_rating: float | None
    rating_count: int
    reasons: NotRequired[list[Reason]]


class Page(TypedDict):
    items: list[Item]
    next_cursor: Annotated[str | None, Field(description=f"Null after the last book, or the {DEPTH:,}th.")]
    notice: Annotated[str | None, Field(description="Says when unknown ages left the list short.")]


def choose(view: View, allowed: Mask, ordering: Ordering, options: ListOptions) -> Ranking:
    """Returns the best `options.n` allowed works, with at most `options.max_per_author` by any one author."""
    if options.max_per_author is None:
        return ordering(allowed, options.n)
    catalogue, allowed, counts, chosen = view.catalogue, allowed.copy(), Counter[str](), dict[int, float]()
    while True:
        ranking = ordering(allowed, max(options.n, 50))
        for work, score in zip(ranking.books.tolist(), ranking.scores.tolist(), strict=True):
            if allowed[work] and len(chosen) < options.n:
                chosen[work], allowed[work] = score, False
                for author in {label(name) for book in catalogue.editions_of(work) for name in book.authors}:
                    counts[author] += 1
                    if counts[author] == options.max_per_author:
                        allowed[catalogue.work_of[catalogue.index.find("author", author)[0]]] = False
        if len(chosen) == options.n or not allowed.any():
            works, scores = np.array(list(chosen), np.int32), np.array(list(chosen.values()))
            order = np.argsort(-scores, kind="stable")
            return Ranking(works[order], scores[order])


def _filters_as_text(options: ListOptions) -> str:
    """Serialises the filters that differ from their defaults. The text is empty if none does."""
    given = _FILTERS & options.model_fields_set
    return options.model_dump_json(include=given, exclude_defaults=True).strip("{}") if given else ""


class Listing:
    """One page of a list, made in steps: the constructor applies the cursor, `ranking` ranks, and `page` presents."""

    def __init__(
        self,
        view: View,
        selection: Selection,
        ordering: Ordering,
        weighted_history: WeightedHistory,
        options: ListOptions,
        subject: str,
    ) -> None:
        """`subject` identifies the list and its reader, so that a cursor works only for the list that it came from."""
        self.view, self.weighted_history = view, weighted_history
        self._selection, self._ordering, self._options = selection, ordering, options
        self._context = subject + _filters_as_text(options)
        self._served = cursors.decode(options.cursor, self._context, 4) if options.cursor else b""
        self._ranking: Ranking | None = None
        if self._served:
            rows = np.frombuffer(self._served, "<u4")
            selection.works[view.catalogue.work_of[rows[rows < len(selection.works)]]] = False

    def ranking(self) -> Ranking:
        if self._ranking is None:
            self._ranking = choose(self.view, self._selection.works, self._ordering, self._options)
        return self._ranking

    def page(self) -> Page:
        view, selection, options, ranking = self.view, self._selection, self._options, self.ranking()
        allowed, shown = selection.works, view.catalogue.name(ranking.books, selection.editions)
        allowed[ranking.books] = False
        items = _items(view, ranking, shown)
        if options.explain:
            for item, reasons in zip(items, reasons_for(view, self.weighted_history, ranking.books), strict=True):
                item["reasons"] = reasons

        served = self._served + struct.pack(f"<{len(shown)}I", *[book.key for book in shown])
        has_more = len(served) < 4 * DEPTH and len(items) > 0 and allowed[allowed.argmax()]
        cursor, notice = cursors.encode(served, self._context) if has_more else None, None
        if (
            len(items) < options.n
            and selection.of_unknown_age is not None
            and (count := selection.of_unknown_age.sum())
        ):
            notice = f"The list is short: books of unknown age ({count:,}) were left out. See allow_unknown_age."
        return {"items": items, "next_cursor": cursor, "notice": notice}


def _items(view: View, ranking: Ranking, shown: list[Book]) -> list[Item]:
    ratings: Iterable[tuple[float, int]] = repeat((0, 0), len(shown))
    if view.loaded:
        stars, counts = view.loaded.live_scores.stars_and_counts(ranking.books)
        ratings = zip(stars.tolist(), counts.tolist(), strict=True)
    fewest = view.fewest_ratings
    return [
        {
            "book_id": book.book_id,
            "title": book.title,
            "authors": book.authors,
            "isbn": book.isbn,
            "image_url": book.image_url,
            "score": round(score * _SCORE_STEPS) / _SCORE_STEPS,
            "debiased_rating": quality if count >= fewest else None,
            "rating_count": count if count >= fewest else 0,
        }
        for book, score, (quality, count) in zip(shown, ranking.scores.tolist(), ratings, strict=True)
    ]
