"""Loans that a library keeps under a patron who is nobody. They count for popularity only."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from fairshelf import clock
from fairshelf.store import sql
from fairshelf.store.interactions import UNDATED
from fairshelf.store.schema import anonymous_loans
from fairshelf.store.state import next_change
from fairshelf_model.arrays import Ints
from fairshelf_model.library import Loans


def add(connection: sa.Connection, rows: Sequence[tuple[int, ...]]) -> None:
    """Rows of a book, a time and a count. The larger count stands, so overlapping files count nothing twice."""
    if sql.upsert(connection, anonymous_loans, _taking_more, rows):
        next_change(connection)


def _taking_more(insert: sql.Insert) -> sql.Insert:
    loans = insert.excluded.loans
    return insert.on_conflict_do_update(
        index_elements=["book", "happened_at"], set_={"loans": loans}, where=loans > anonymous_loans.c.loans
    )


def read_all(connection: sa.Connection, work_of: Ints) -> Loans:
    query = sa.select(anonymous_loans).order_by(*anonymous_loans.primary_key)
    books, times, counts = np.array(sql.raw_rows(connection.execute(query)), np.int64).reshape(-1, 3).T
    return Loans(work_of[books], np.where(times == UNDATED, np.nan, times / clock.SECOND), counts.astype(np.float32))
