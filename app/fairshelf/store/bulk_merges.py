"""Merges many groups of editions at once, and keeps what is needed to undo that."""

from collections.abc import Sequence

import sqlalchemy as sa

from fairshelf.common.errors import ConflictError
from fairshelf.store import books, editions, sql
from fairshelf.store.schema import bulk_merges


def merge(connection: sa.Connection, groups: Sequence[Sequence[int]]) -> None:
    """Merges the works in each group into its first. No work may be in two groups."""
    new_works = {work: group[0] for group in groups for work in group[1:]}
    moving = books.editions_of(connection, list(new_works))
    number = _latest(connection) + 1
    rows = [(number, book.key, book.work, new_works[book.work]) for book in moving]
    sql.load(connection, bulk_merges, ("number", "book", "work_before", "work_after"), rows)
    editions.regroup(connection, [book._replace(work=new_works[book.work]) for book in moving])


def undo(connection: sa.Connection) -> int:
    """Undoes the latest bulk merge, and returns how many editions went back. One that has moved since stays."""
    if not (number := _latest(connection)):
        raise ConflictError("There is no bulk merge to undo.")
    is_latest = bulk_merges.c.number == number
    query = sa.select(*bulk_merges.c["book", "work_before", "work_after"]).where(is_latest)
    moves = {key: (before, after) for key, before, after in connection.execute(query)}
    unmoved = [book for book in books.by_key(connection, list(moves)) if book.work == moves[book.key][1]]
    keys, leads = {book.key for book in unmoved}, dict[int, int]()
    # If a work's old lead has left, its oldest remaining edition leads it.
    restored = [
        book._replace(work=before if before in keys else leads.setdefault(before, book.key))
        for book in sorted(unmoved)
        for before in [moves[book.key][0]]
    ]
    editions.regroup(connection, restored)
    connection.execute(sa.delete(bulk_merges).where(is_latest))
    return len(restored)


def _latest(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(bulk_merges.c.number))) or 0
