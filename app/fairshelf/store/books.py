"""Reads and writes the catalogue's books."""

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
    """Returns the fields of a book that users see, named as the columns of a books file are."""
    return {"book_id": book.book_id} | {name: getattr(book, name) for name in BookFields.model_fields}


@dataclass
class Outcome:
    """How many rows a write added, updated and left unchanged."""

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


def with_id_prefix(connection: sa.Connection, prefix: str) -> list[Book]:
    return _read(connection, _SELECT.where(books.c.book_id.startswith(prefix), _IS_DESCRIBED).order_by(books.c.key))


class BookRef(NamedTuple):
    key: int
    book_id: str
    status: int


def find(connection: sa.Connection, texts: Sequence[str], read_isbn: IsbnReader = valid_isbn) -> dict[str, BookRef]:
    """Maps each text to the book with that id or ISBN. A text that matches no book is left out."""
    query = sa.select(*books.c[BookRef._fields])
    with_id = {row[1]: BookRef(*row) for row in sql.where_in(connection, query, books.c.book_id, texts)}
    described = {text for text, book in with_id.items() if book.status == Status.DESCRIBED}
    cores = [core(isbn) for text in texts if text not in described and (isbn := read_isbn(text))]
    # The oldest book with an ISBN comes last, and so is the one that is kept.
    query = query.add_columns(isbns.c.core).join(isbns).where(_IS_DESCRIBED).order_by(books.c.key.desc())
    with_isbn = {row[-1]: BookRef(*row[:-1]) for row in sql.where_in(connection, query, isbns.c.core, cores)}
    return {text: book for text in texts if (book := resolve(text, with_id.get(text), with_isbn.get, read_isbn))}


def keys_of(connection: sa.Connection, texts: Sequence[str]) -> dict[str, int]:
    """Maps each id or ISBN to its book's key, leaving out books that the catalogue doesn't describe."""
    return {text: book.key for text, book in find(connection, texts).items() if book.status == Status.DESCRIBED}


def titles_of(connection: sa.Connection, book_ids: Sequence[str]) -> dict[str, str]:
    query = sa.select(books.c.book_id, books.c.title).where(books.c.title.is_not(None))
    return dict(sql.where_in(connection, query, books.c.book_id, book_ids))


def shown_ids(connection: sa.Connection, status: Status) -> list[str]:
    """Returns the ids of the books that have this status and are not hidden."""
    return list(connection.scalars(sa.select(books.c.book_id).where(books.c.status == status.value, ~books.c.hidden)))


def get(connection: sa.Connection, book_id: str) -> Book:
    """Returns the book with this id or ISBN, or raises NotFoundError."""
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
    """Records that the library has a catalogue, after which only described books are recommended."""
    next_change(connection)
    connection.execute(sa.update(state).values(has_catalogue=True))


def declare_catalogue_if_most_are_described(connection: sa.Connection) -> None:
    """Declares a catalogue if at least half of the books are described. Call it after a file or a batch.

    A file that describes only a few books, in a library otherwise known by ids alone, is not its catalogue.
    """
    if not has_catalogue(connection) and count(connection, Status.DESCRIBED) >= max(
        count(connection, Status.MENTIONED), 1
    ):
        declare_catalogue(connection)


def mention(connection: sa.Connection, book_ids: Sequence[str]) -> dict[str, int]:
    """Returns keys for ids that the catalogue doesn't describe, adding a MENTIONED row for each new one."""
    known = by_id(connection, book_ids)
    first, now = sql.next_key(connection, books), clock.now()
    new_ids = (book_id for book_id in book_ids if book_id not in known)
    added = [Book(key, book_id, Status.MENTIONED, key, now) for key, book_id in enumerate(new_ids, first)]
    # A JOINED id gets here only if its book no longer has that ISBN, so it becomes a separate book again.
    added += [
        book._replace(status=Status.MENTIONED, work=book.key) for book in known.values() if book.status == Status.JOINED
    ]
    save(connection, added)
    return {book.book_id: book.key for book in (*known.values(), *added)}


def revise(
    connection: sa.Connection, revisions: Mapping[str, Callable[[Book], Book]], describes: bool = True
) -> Outcome:
    """Applies each revision function to its book, and saves the result. A new book starts out blank.

    If `describes` is false, merely hiding or showing a book known only by id does not add it to the catalogue.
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
    """Runs a query for books. It converts by column for speed, and shares repeated values to save memory."""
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
