"""Reads and restores whole tables, for a backup or a move to another database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from fairshelf.common.errors import ConflictError
from fairshelf.store import migrations, schema

_ROWS_AT_ONCE = 200_000
_APART = ("jobs", "uploads", "models", "sessions", migrations.VERSION_TABLE)


def _copied(metadata: sa.MetaData) -> list[sa.Table]:
    """Returns the tables to copy, in an order that satisfies their foreign keys."""
    return [table for table in metadata.sorted_tables if table.name not in _APART]


TABLES = _copied(schema.metadata)


def read_table(connection: sa.Connection, table: sa.Table) -> Iterator[Sequence[Sequence[Any]]]:
    """Yields a table's rows in batches, in primary-key order. The last batch may be empty."""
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


def check_empty(connection: sa.Connection) -> None:
    if any(connection.execute(sa.select(table).limit(1)).first() for table in TABLES if table is not schema.state):
        raise ConflictError("This store is not empty. Restore into a new FAIRSHELF_HOME or FAIRSHELF_DATABASE_URL.")


@contextmanager
def restoring(connection: sa.Connection, revision: str) -> Iterator[list[sa.Table]]:
    """Yields empty tables in the backup's schema revision, and migrates them once the caller has filled them."""
    check_empty(connection)
    is_older, tables = revision != migrations.HEAD, TABLES
    if is_older:
        migrations.start_again_at(connection, revision)
        older = sa.MetaData()
        older.reflect(connection)
        tables = _copied(older)
    connection.execute(sa.delete(schema.state))
    yield tables
    if is_older:
        migrations.upgrade(connection, migrations.HEAD)
