"""Statements that SQLAlchemy leaves to each dialect, and bulk execution."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")
Insert = postgresql.Insert | sqlite.Insert

_VALUES_IN_LIST = 10_000
_ROWS_IN_STATEMENT = 500


Resolver = Callable[[Insert], Insert]
"""Says what an insert does on a conflict."""


def upsert(connection: sa.Connection, table: sa.Table, resolve: Resolver, rows: Sequence[Sequence[Any]]) -> int:
    """Takes rows in the table's column order, one after another, and counts those that changed it."""
    return (
        connection.exec_driver_sql(_upsert_text(connection.dialect.name, table, resolve), rows).rowcount if rows else 0
    )


def replacing(insert: Insert) -> Insert:
    key = [column.name for column in insert.table.primary_key]
    return insert.on_conflict_do_update(
        index_elements=key, set_={new.name: new for new in insert.excluded if new.name not in key}
    )


@cache
def _upsert_text(dialect: str, table: sa.Table, resolve: Resolver) -> str:
    """Compiled once, since that takes longer than a write, and so that the driver can take rows as they are."""
    if dialect == "sqlite":
        return str(resolve(sqlite.insert(table)).compile(dialect=sqlite.dialect()))
    return str(resolve(postgresql.insert(table)).compile(dialect=postgresql.psycopg.dialect(paramstyle="format")))


def load(connection: sa.Connection, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
    """Adds rows that are known to be new, the quickest way that the database has."""
    if connection.dialect.name == "sqlite":
        # Many rows to a statement take half the time of one each.
        marks = f"({','.join('?' * len(table.c))})"
        for batch in batches(rows, _ROWS_IN_STATEMENT):
            statement = f"INSERT INTO {table.name} VALUES {','.join([marks] * len(batch))}"
            connection.exec_driver_sql(statement, tuple(chain.from_iterable(batch)))
    elif rows:
        _copy(connection, table.name, rows)


def upsert_distinct(
    connection: sa.Connection, table: sa.Table, resolve: Resolver, rows: Sequence[Sequence[Any]]
) -> int:
    """Like `upsert`, for rows with distinct keys, which lets PostgreSQL take them by COPY."""
    if connection.dialect.name == "sqlite":
        return upsert(connection, table, resolve, rows)
    connection.exec_driver_sql(f"CREATE TEMPORARY TABLE arriving (LIKE {table.name}) ON COMMIT DROP")
    _copy(connection, "arriving", rows)
    arriving = sa.select(sa.table("arriving", *map(sa.column, table.c.keys())))
    statement = resolve(postgresql.insert(table).from_select(table.c.keys(), arriving))
    return connection.execute(statement.execution_options(preserve_rowcount=True)).rowcount


def _copy(connection: sa.Connection, name: str, rows: Sequence[Sequence[Any]]) -> None:
    driver: Any = connection.connection.driver_connection
    with driver.cursor().copy(f"COPY {name} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def raw_rows(result: sa.CursorResult[Any]) -> Sequence[Any]:
    """As the driver gives them, which is quicker, and the same for numbers and text."""
    with result:
        return result.cursor.fetchall()


def where_in(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], column: sa.Column[Any], values: Sequence[Any]
) -> list[Any]:
    """The query's raw rows for any number of values."""
    return [row for batch in batches(values) for row in raw_rows(connection.execute(query.where(column.in_(batch))))]


def batches(values: Sequence[T], size: int = _VALUES_IN_LIST) -> Iterator[Sequence[T]]:
    """By default, few enough for one IN list."""
    return (values[start : start + size] for start in range(0, len(values), size))


def next_key(connection: sa.Connection, table: sa.Table) -> int:
    key: int = connection.execute(sa.select(sa.func.coalesce(sa.func.max(table.c.key) + 1, 0))).scalar_one()
    return key
