"""Merging, splitting and deleting editions. Interactions stay with their edition, so a merge destroys nothing."""

from collections.abc import Sequence
from operator import attrgetter

import sqlalchemy as sa

from fairshelf.common.errors import ConflictError
from fairshelf.domain.records import Book, Status
from fairshelf.store import anonymous, books, interactions, readers, schema, sql


def merge(connection: sa.Connection, book_id: str, others: Sequence[str]) -> None:
    """Merges the `others`, and every edition already merged with them, into this book's work."""
    work = books.get(connection, book_id).work
    joining = books.editions_of(connection, list({books.get(connection, other).work for other in others} - {work}))
    regroup(connection, [book._replace(work=work) for book in joining])


def early_isbns(connection: sa.Connection, book_ids: Sequence[str] | None = None) -> list[tuple[int, int]]:
    """Finds books known only by an ISBN in interactions, whose ISBN a described book now has.

    Returns pairs of the ISBN's key and the described book's key. `book_ids` limits the described books to consider.
    """
    (bare, book), (bare_isbn, book_isbn) = ((table.alias(), table.alias()) for table in (schema.books, schema.isbns))
    query = (
        sa.select(bare.c.key, sa.func.min(book.c.key))
        .join_from(bare, bare_isbn, bare_isbn.c.book == bare.c.key)
        .join(book_isbn, book_isbn.c.core == bare_isbn.c.core)
        .join(book, book.c.key == book_isbn.c.book)
        .where(bare.c.status == Status.MENTIONED.value, book.c.status == Status.DESCRIBED.value)
        .group_by(bare.c.key)
    )
    return list(
        sql.raw_rows(connection.execute(query if book_ids is None else query.where(book.c.book_id.in_(book_ids))))
    )


def join_early_isbns(connection: sa.Connection, pairs: Sequence[tuple[int, ...]]) -> None:
    """Moves the loans of each pair from `early_isbns` to the described book, as if it had been imported first."""
    if not pairs:
        return
    new_keys = {pair[0]: pair[1] for pair in pairs}
    known = {book.key: book for book in books.by_key(connection, [*new_keys, *new_keys.values()])}
    works = {known[old].work: known[new].work for old, new in new_keys.items()}
    # Any edition that was merged with the ISBN's row moves to the new work too.
    regroup(connection, [book._replace(work=works[book.work]) for book in books.editions_of(connection, list(works))])
    interactions.move(connection, new_keys)
    anonymous.move(connection, new_keys)
    books.save(connection, (book._replace(status=Status.JOINED) for book in books.by_key(connection, list(new_keys))))


def split(connection: sa.Connection, book_id: str) -> None:
    """Makes this edition a work of its own again."""
    regroup(connection, _leaving(connection, [books.get(connection, book_id)]))


def delete(connection: sa.Connection, book_ids: Sequence[str], with_interactions: bool) -> None:
    doomed = {book.key: book for book in (books.get(connection, book_id) for book_id in book_ids)}
    if affected := interactions.readers_of(connection, list(doomed)):
        if not with_interactions:
            raise ConflictError(
                f"That would delete the interactions of {len(affected):,} readers. "
                "Hide the book instead, or send with_interactions=true."
            )
        for batch in sql.batches(list(doomed)):
            connection.execute(sa.delete(schema.interactions).where(schema.interactions.c.book.in_(batch)))
        readers.mark_changed(connection, affected)
    for batch in sql.batches(list(doomed)):
        connection.execute(sa.delete(schema.anonymous_loans).where(schema.anonymous_loans.c.book.in_(batch)))
    regroup(connection, _leaving(connection, list(doomed.values())))
    books.save(
        connection, (Book(key, book.book_id, Status.DELETED, key, book.added_at) for key, book in doomed.items())
    )


def _leaving(connection: sa.Connection, leavers: Sequence[Book]) -> list[Book]:
    """Returns the editions whose work changes when `leavers` are split off, each with its new work.

    If a work loses its lead edition, its oldest remaining edition becomes the lead.
    """
    keys = {book.key for book in leavers}
    leads: dict[int, int] = {}
    moved = []
    editions = books.editions_of(connection, list({book.work for book in leavers}))
    for book in sorted(editions, key=attrgetter("status")):
        if book.key in keys:
            work = book.key
        else:
            work = leads.setdefault(book.work, book.key) if book.work in keys else book.work
        if work != book.work:
            moved.append(book._replace(work=work))
    return moved


def regroup(connection: sa.Connection, moved: Sequence[Book]) -> None:
    """Saves editions whose work has changed."""
    if moved:
        books.save(connection, moved)
        # These readers' votes now count for another work, and servers recount only readers marked as changed.
        readers.mark_changed(connection, interactions.readers_of(connection, [book.key for book in moved]))
