"""The catalogue's rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.errors import NotFoundError
from fairshelf.domain.book_ids import IsbnReader, resolve
from fairshelf.domain.isbns import core, valid_isbn
from fairshelf.domain.records import LIST_FIELDS, LIST_SEPARATOR, Book, BookFields, Status
from fairshelf.store import sql
from fairshelf.store.schema import books, isbns, state
from fairshelf.store.state import next_change, read_state


def fields_of(book: Book) -> dict[str, Any]:
    """What users see of it, in the file's column names."""
    return {"book_id": book.book_id} | {name: getattr(book, name) for name in BookFields.model_fields}


@dataclass
class Outcome:
    added: int = 0
    updated: int = 0
    unchanged: int = 0

    def include(self, other: "Outcome") -> None:
        self.added += other.added
        self.updated += other.updated
        self.unchanged += other.unchanged


_ROWS_AT_ONCE = 1000
_SELECT = sa.select(*(books.c[name] for name in Book._fields))
_IS_DESCRIBED = books.c.status == Status.DESCRIBED.value
_LISTS = [Book._fields.index(name) for name in LIST_FIELDS]


def changed_since(connection: sa.Connection, change: int) -> list[Book]:
    return sorted(
        _read(connection, _SELECT.where(books.c.change > change) if change >= 0 else _SELECT), key=itemgetter(0)
    )


def by_id(connection: sa.Connection, book_ids: Sequence[str]) -> dict[str, Book]:
    found = (_read(connection, _SELECT.where(books.c.book_id.in_(batch))) for batch in sql.batches(book_ids))
    return {book.book_id: book for batch in found for book in batch}


def by_key(connection: sa.Connection, keys: Sequence[int]) -> list[Book]:
    return [book for batch in sql.batches(keys) for book in _read(connection, _SELECT.where(books.c.key.in_(batch)))]


class BookRef(NamedTuple):
    key: int
    book_id: str
    status: int


def find(connection: sa.Connection, texts: Sequence[str], read_isbn: IsbnReader = valid_isbn) -> dict[str, BookRef]:
    """The book that each text names, by its id or its ISBN. A text that names none is left out."""
    query = sa.select(*books.c[BookRef._fields])
    with_id = {row[1]: BookRef(*row) for row in sql.where_in(connection, query, books.c.book_id, texts)}
    described = {text for text, book in with_id.items() if book.status == Status.DESCRIBED}
    cores = [core(isbn) for text in texts if text not in described and (isbn := read_isbn(text))]
    # The oldest book with an ISBN comes last, and so is the one that is kept.
    query = query.add_columns(isbns.c.core).join(isbns).where(_IS_DESCRIBED).order_by(books.c.key.desc())
    with_isbn = {row[-1]: BookRef(*row[:-1]) for row in sql.where_in(connection, query, isbns.c.core, cores)}
    return {text: book for text in texts if (book := resolve(text, with_id.get(text), with_isbn.get, read_isbn))}


def keys_of(connection: sa.Connection, texts: Sequence[str]) -> dict[str, int]:
    """Like `find`, for the books that the catalogue describes."""
    return {text: book.key for text, book in find(connection, texts).items() if book.status == Status.DESCRIBED}


def titles_of(connection: sa.Connection, book_ids: Sequence[str]) -> dict[str, str]:
    query = sa.select(books.c.book_id, books.c.title).where(books.c.title.is_not(None))
    return dict(sql.where_in(connection, query, books.c.book_id, book_ids))


def shown_ids(connection: sa.Connection, status: Status) -> list[str]:
    return list(connection.scalars(sa.select(books.c.book_id).where(books.c.status == status.value, ~books.c.hidden)))


def get(connection: sa.Connection, book_id: str) -> Book:
    """By its id or its ISBN."""
    if (book := find(connection, [book_id]).get(book_id)) is None:
        raise NotFoundError(f"There is no book {book_id!r}.")
    return by_key(connection, [book.key])[0]


def editions_of(connection: sa.Connection, works: Sequence[int]) -> list[Book]:
    return sorted(
        book for batch in sql.batches(works) for book in _read(connection, _SELECT.where(books.c.work.in_(batch)))
    )


def count(connection: sa.Connection, status: Status) -> int:
    return connection.execute(sa.select(sa.func.count()).where(books.c.status == status.value)).scalar_one()


def has_catalogue(connection: sa.Connection) -> bool:
    return read_state(connection).has_catalogue


def declare_catalogue(connection: sa.Connection) -> None:
    """From now on, only described books are offered."""
    next_change(connection)
    connection.execute(sa.update(state).values(has_catalogue=True))


def declare_catalogue_if_most_are_described(connection: sa.Connection) -> None:
    """After a file or a batch. One that describes a few books of a library of bare ids is not its catalogue."""
    if not has_catalogue(connection) and count(connection, Status.DESCRIBED) >= max(
        count(connection, Status.MENTIONED), 1
    ):
        declare_catalogue(connection)


def mention(connection: sa.Connection, book_ids: Sequence[str]) -> dict[str, int]:
    """Keys for books that the catalogue doesn't describe."""
    known = by_id(connection, book_ids)
    first, now = sql.next_key(connection, books), clock.now()
    new_ids = (book_id for book_id in book_ids if book_id not in known)
    added = [Book(key, book_id, Status.MENTIONED, key, now) for key, book_id in enumerate(new_ids, first)]
    # Its book no longer has the ISBN, or the ISBN would have led there.
    added += [
        book._replace(status=Status.MENTIONED, work=book.key) for book in known.values() if book.status == Status.JOINED
    ]
    save(connection, added)
    return {book.book_id: book.key for book in (*known.values(), *added)}


def revise(
    connection: sa.Connection, revisions: Mapping[str, Callable[[Book], Book]], describes: bool = True
) -> Outcome:
    """Saves what each function makes of its book, which is blank if it is new.

    Unless `describes`, hiding or showing a bare id does not put it in the catalogue.
    """
    known = by_id(connection, list(revisions))
    key, now = sql.next_key(connection, books), clock.now()
    outcome, changed = Outcome(), []
    for book_id, revision in revisions.items():
        before = known.get(book_id)
        if before is None:
            before, key = Book(key, book_id, Status.MENTIONED, key, now), key + 1
        after = revision(before)
        is_bare = after._replace(hidden=before.hidden, provenance=before.provenance) == before
        if before.status != Status.DESCRIBED and (describes or not is_bare):
            outcome.added += 1
            changed.append(after._replace(status=Status.DESCRIBED, added_at=now))
        elif after == before:
            outcome.unchanged += 1
        else:
            outcome.updated += 1
            changed.append(after)
    save(connection, changed)
    if outcome.added and not has_catalogue(connection) and not count(connection, Status.MENTIONED):
        declare_catalogue(connection)
    return outcome


def save(connection: sa.Connection, changed: Iterable[Book]) -> None:
    saved = list(changed)
    rows: list[list[Any]] = [list(book) for book in saved]
    if not rows:
        return
    change = next_change(connection)
    for row in rows:
        for place in _LISTS:
            row[place] = LIST_SEPARATOR.join(row[place]) or None
        row.append(change)
    sql.upsert(connection, books, (*Book._fields, "change"), sql.replacing, [tuple(row) for row in rows])
    for batch in sql.batches([book.key for book in saved]):
        connection.execute(sa.delete(isbns).where(isbns.c.book.in_(batch)))
    cores = {(core(isbn), book.key) for book in saved for isbn in _isbns_to_index(book)}
    sql.load(connection, isbns, ("core", "book"), list(cores))


def _isbns_to_index(book: Book) -> Sequence[str]:
    if book.status == Status.MENTIONED and (isbn := valid_isbn(book.book_id)):
        return [isbn]
    return book.isbns


def _read(connection: sa.Connection, query: sa.Select[Any]) -> list[Book]:
    """By columns, which is quicker, and with one object for a value that many books have, which is smaller."""
    split, shared = cache(lambda text: tuple(text.split(LIST_SEPARATOR)) if text else ()), cache(lambda value: value)
    readings: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(LIST_FIELDS, split),
        **dict.fromkeys(("added_at", "series", "publisher", "year", "language", "provenance"), shared),
        **dict.fromkeys(("hidden", "withdrawn"), bool),
    }
    found: list[Book] = []
    with connection.execute(query) as result:
        while rows := result.cursor.fetchmany(_ROWS_AT_ONCE):
            columns = zip(Book._fields, zip(*rows, strict=True), strict=True)
            values = (map(readings[name], column) if name in readings else column for name, column in columns)
            found += map(partial(tuple.__new__, Book), zip(*values, strict=True))
    return found
