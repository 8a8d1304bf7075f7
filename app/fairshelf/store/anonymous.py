"""Loans that a library records under a placeholder patron id. They count towards popularity only."""

from collections.abc import Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.clock import UNDATED
from fairshelf.store import readers, sql
from fairshelf.store.schema import anonymous_loans, anonymous_patrons, interactions
from fairshelf.store.state import next_change
from fairshelf_model.arrays import Ints
from fairshelf_model.library import Kind, Loans

_COLUMNS = ("book", "happened_at", "loans")
_PATRONS = sa.select(anonymous_patrons.c.user_id)


def patrons(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(_PATRONS))


def add_patrons(connection: sa.Connection, user_ids: Sequence[str]) -> int:
    """Marks these ids as anonymous, converts their imported interactions, and returns how many it converted."""
    sql.upsert(connection, anonymous_patrons, ["user_id"], sql.keeping, [(user_id,) for user_id in user_ids])
    keys, own = list(readers.keys_of(connection, user_ids).values()), interactions.c
    removal = sa.delete(interactions).where(own.reader.in_(keys), own.from_file)
    if rows := connection.execute(removal.returning(own.book, own.happened_at, own.kind)).all():
        add(
            connection, [(book, UNDATED if time is None else time, 1) for book, time, kind in rows if kind == Kind.READ]
        )
        readers.mark_changed(connection, keys)
    return len(rows)


def remove_patrons(connection: sa.Connection, user_ids: Sequence[str]) -> None:
    connection.execute(sa.delete(anonymous_patrons).where(anonymous_patrons.c.user_id.in_(user_ids)))


def add(connection: sa.Connection, rows: Sequence[tuple[int, ...]]) -> None:
    """Stores (book, time, count) rows. The larger count wins, so overlapping files count no loan twice."""
    if sql.upsert(connection, anonymous_loans, _COLUMNS, _taking_more, rows):
        next_change(connection)


def move(connection: sa.Connection, new_keys: Mapping[int, int]) -> None:
    """Moves loans between books. `new_keys` maps each old book key to its new one."""
    removal = sa.delete(anonymous_loans).where(anonymous_loans.c.book.in_(new_keys))
    rows = connection.execute(removal.returning(*anonymous_loans.c[_COLUMNS])).all()
    add(connection, [(new_keys[book], time, loans) for book, time, loans in rows])


def _taking_more(insert: sql.Insert) -> sql.Insert:
    loans = insert.excluded.loans
    return insert.on_conflict_do_update(
        index_elements=["book", "happened_at"], set_={"loans": loans}, where=loans > anonymous_loans.c.loans
    )


def read_all(connection: sa.Connection, work_of: Ints) -> Loans:
    query = sa.select(*anonymous_loans.c[_COLUMNS]).order_by(*anonymous_loans.primary_key)
    books, times, counts = np.array(sql.raw_rows(connection.execute(query)), np.int64).reshape(-1, 3).T
    return Loans(work_of[books], np.where(times == UNDATED, np.nan, times / clock.SECOND), counts.astype(np.float32))
