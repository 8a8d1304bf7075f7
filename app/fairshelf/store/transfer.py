"""Whole tables out and in, for a backup or a move to another database."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from fairshelf.errors import ConflictError
from fairshelf.store import schema

_ROWS_AT_ONCE = 200_000

TABLES = [table for table in schema.metadata.sorted_tables if table not in (schema.jobs, schema.uploads, schema.models)]
"""In an order that foreign keys allow."""


def read_table(connection: sa.Connection, table: sa.Table) -> Iterator[Sequence[Sequence[Any]]]:
    """In key order, a batch at a time, the last of them perhaps empty."""
    key = list(table.primary_key)
    query = page = sa.select(table).order_by(*key).limit(_ROWS_AT_ONCE)
    while True:
        rows = connection.execute(page).all()
        yield [tuple(row) for row in rows]
        if len(rows) < _ROWS_AT_ONCE:
            return
        page = query.where(
            sa.tuple_(*key) > sa.tuple_(*(sa.literal(rows[-1]._mapping[column], column.type) for column in key))
        )


def begin_restore(connection: sa.Connection) -> None:
    if any(connection.execute(sa.select(table).limit(1)).first() for table in TABLES if table is not schema.state):
        raise ConflictError("This store is not empty. Restore into a new FAIRSHELF_HOME or FAIRSHELF_DATABASE_URL.")
    connection.execute(sa.delete(schema.state))
