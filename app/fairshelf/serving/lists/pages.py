"""Turns a ranking of the selected works into one page of a response."""

import struct
from collections.abc import Iterable
from itertools import repeat
from typing import Annotated, NamedTuple, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from fairshelf.domain.records import Book
from fairshelf.serving.lists import cursors
from fairshelf.serving.lists.arrangement import NO_RULES, Arranger, Ordering, Rules, pool_size
from fairshelf.serving.lists.filters import Filters, ListOptions, Selection
from fairshelf.serving.lists.holdings import Holdings
from fairshelf.serving.lists.reasons import Reason, reasons_for
from fairshelf.serving.state.view import View
from fairshelf_model.arrays import Mask
from fairshelf_model.library import Interactions
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.scorer import Ranking

DEPTH = 1000
_SCORE_STEPS = 10_000
_FILTERS = {*Filters.model_fields, "arrange"}


class Item(TypedDict):
    book_id: Annotated[str, Field(examples=["the-bfg"])]
    title: Annotated[str | None, Field(examples=["The BFG"])]
    authors: Annotated[tuple[str, ...], Field(examples=[["Roald Dahl"]])]
    isbn: str | None
    image_url: str | None
    score: Annotated[float, Field(description="Orders this list, and means nothing outside it.")]
    debiased_rating: float | None
    rating_count: int
    series: str | None
    series_position: float | None
    min_age: int | None
    max_age: int | None
    year: int | None
    genres: tuple[str, ...]
    reasons: NotRequired[list[Reason]]


class Page(TypedDict):
    items: list[Item]
    next_cursor: Annotated[str | None, Field(description=f"Null after the last book, or the {DEPTH:,}th.")]
    notice: Annotated[str | None, Field(description="Says when unknown ages left the list short.")]


def _filters_as_text(options: ListOptions) -> str:
    """Serialises the filters that differ from their defaults. The text is empty if none does."""
    given = _FILTERS & options.model_fields_set
    return options.model_dump_json(include=given, exclude_defaults=True).strip("{}") if given else ""


class Query(NamedTuple):
    """What a kind of list asks for."""

    subject: str
    """Identifies the list and its reader, so that a cursor works only for the list that it came from."""
    history: Interactions
    """What the reader has had, by work."""
    weighted_history: WeightedHistory
    """The books that reasons may name."""
    ordering: Ordering
    rules: Rules = Rules()
    preferred: Mask | None = None
    """The works to use up before any other."""
    is_about_a_book: bool = False


class Listing:
    """One page of a list, made in the steps `rank`, `arrange` and `page`. Each does those before it, if need be."""

    def __init__(self, view: View, query: Query, selection: Selection, options: ListOptions) -> None:
        self.view, self.query, self._selection, self._options = view, query, selection, options
        self._context = query.subject + _filters_as_text(options)
        self._served = cursors.decode(options.cursor, self._context, 4) if options.cursor else b""
        self._offered: list[int] = []
        self._ranking: Ranking | None = None
        self._chosen: Ranking | None = None
        if self._served:
            rows = np.frombuffer(self._served, "<u4")
            self._offered = view.catalogue.work_of[rows[rows < len(selection.works)]].tolist()
            selection.works[self._offered] = False

    def rank(self) -> Ranking:
        """Returns the model's order, of as many works as the page is chosen from."""
        if self._ranking is None:
            size = self._options.n
            self._ranking = self.query.ordering(self._among(), pool_size(size) if self._has_rules() else size)
        return self._ranking

    def arrange(self) -> Ranking:
        """Returns the works on the page."""
        if self._chosen is None:
            self._chosen = self._arranged() if self._has_rules() else self.rank()
        return self._chosen

    def _has_rules(self) -> bool:
        return self._options.arrange or self._options.max_per_author is not None

    def _among(self) -> Mask:
        return self._selection.works if self.query.preferred is None else self._selection.works & self.query.preferred

    def _arranged(self) -> Ranking:
        catalogue, query, options, allowed = self.view.catalogue, self.query, self._options, self._selection.works
        holdings, rules = (
            Holdings(catalogue, query.history, self._offered),
            query.rules if options.arrange else NO_RULES,
        )
        arranger = Arranger(catalogue, allowed, holdings, rules, options.n, options.max_per_author)
        arranger.fill(query.ordering, self._among(), self.rank())
        if query.preferred is not None:
            arranger.fill(query.ordering, allowed)
        return arranger.ranking()

    def page(self) -> Page:
        view, selection, options, ranking = self.view, self._selection, self._options, self.arrange()
        allowed, shown = selection.works, view.catalogue.name(ranking.books, selection.editions)
        allowed[ranking.books] = False
        items = _items(view, ranking, shown)
        if options.explain:
            explained = reasons_for(view, self.query.weighted_history, ranking.books, self.query.is_about_a_book)
            for item, reasons in zip(items, explained, strict=True):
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
            "series": book.series,
            "series_position": book.series_position,
            "min_age": book.min_age,
            "max_age": book.max_age,
            "year": book.year,
            "genres": book.genres,
        }
        for book, score, (quality, count) in zip(shown, ranking.scores.tolist(), ratings, strict=True)
    ]
