"""Rows for the files that an operator takes away, each under its header."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fairshelf import clock
from fairshelf.records import LIST_SEPARATOR, BookFields
from fairshelf.serving import lists, ratings
from fairshelf.serving.filters import ListOptions
from fairshelf.serving.live import View
from fairshelf.store import books, histories
from fairshelf.store.books import Status
from fairshelf.store.database import Database
from fairshelf_model.library import Kind

Rows = Iterator[Sequence[Any]]


def book_rows(view: View) -> Rows:
    yield ["book_id", *BookFields.model_fields]
    for book in view.catalogue.books:
        if book.status == Status.DESCRIBED:
            yield [_joined(value) if isinstance(value, tuple) else value for value in books.fields_of(book).values()]


def interaction_rows(database: Database, view: View) -> Rows:
    yield ["user_id", "book_id", "rating", "kind", "timestamp"]
    for user_id, reader in histories.each_reader(database):
        own = reader.history[reader.history.books < len(view.catalogue.books)]
        for key, stars, kind, time, rated in zip(
            *(column.tolist() for column in (own.books, own.stars, own.kinds, own.times, own.rated_times)), strict=True
        ):
            book_id, has_rating = view.catalogue.books[key].book_id, not np.isnan(stars)
            if has_rating:
                yield [user_id, book_id, round(stars, 6), "read", _moment(rated)]
            if not has_rating or kind != Kind.READ or _moment(time) != _moment(rated):
                yield [user_id, book_id, None, Kind(kind).name.lower(), _moment(time)]


def rating_rows(view: View) -> Rows:
    yield ["book_id", "title", "debiased_rating", "low", "high", "raw_mean", "rating_count"]
    for row in np.flatnonzero(view.catalogue.offered).tolist():
        answer = ratings.book_rating(view, row)
        interval = answer["interval"] if answer["rating_count"] else (None, None)
        yield [
            answer["book_id"],
            view.catalogue.books[row].title,
            answer["debiased_rating"],
            *interval,
            answer["raw_mean"],
            answer["rating_count"],
        ]


def recommendation_rows(database: Database, view: View, count: int) -> Rows:
    """What `/recommend` would give each reader, their profile included."""
    yield ["user_id", "rank", "book_id", "title", "authors"]
    options = ListOptions(n=count)
    for user_id, reader in histories.each_reader(database):
        for rank, item in enumerate(lists.recommend(view, user_id, reader, options)["items"], 1):
            yield [user_id, rank, item["book_id"], item["title"], _joined(item["authors"])]


def _joined(values: Sequence[str]) -> str:
    """A closing bar keeps an import from splitting a lone value at its commas."""
    return LIST_SEPARATOR.join(values) + LIST_SEPARATOR * (len(values) == 1 and any(mark in values[0] for mark in ",;"))


def _moment(seconds: float) -> str | None:
    moment = None if np.isnan(seconds) else clock.to_datetime(round(seconds * clock.SECOND))
    return moment.isoformat() if moment else None
