"""Yields the rows of the books, interactions and ratings exports, each starting with its header."""

from itertools import chain

import numpy as np

from fairshelf.common import clock
from fairshelf.domain.records import BookFields, Status
from fairshelf.exports.csv_writer import Rows, joined
from fairshelf.serving import ratings
from fairshelf.serving.state.view import View
from fairshelf.store import books, histories, readers
from fairshelf.store.database import Database
from fairshelf_model.library import Kind


def book_rows(view: View) -> Rows:
    yield ["book_id", *BookFields.model_fields]
    for book in view.catalogue.books:
        if book.status == Status.DESCRIBED:
            yield [joined(value) if isinstance(value, tuple) else value for value in books.fields_of(book).values()]


def interaction_rows(database: Database, view: View) -> Rows:
    yield ["user_id", "book_id", "rating", "kind", "timestamp"]
    with database.read() as connection:
        ranges = readers.key_ranges(connection)
    for user_id, reader in chain.from_iterable(histories.readers_in(database, keys) for keys in ranges):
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


def _moment(seconds: float) -> str | None:
    moment = None if np.isnan(seconds) else clock.to_datetime(round(seconds * clock.SECOND))
    return moment.isoformat() if moment else None
