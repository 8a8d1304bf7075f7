"""Statements that SQLAlchemy leaves to each dialect, and bulk execution."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")
Insert = postgresql.Insert | sqlite.Insert

_VALUES_IN_LIST = 10_000


def insert(connection: sa.Connection, table: sa.Table) -> Insert:
    """An insert that can say what to do on a conflict."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def execute_many(connection: sa.Connection, statement: Insert, rows: Sequence[Sequence[Any]]) -> int:
    """Runs an insert for rows in the table's column order, and counts those that it changed.

    The driver gets the rows as they are, which is several times faster than a dict for each.
    """
    if not rows:
        return 0
    style = "qmark" if connection.dialect.name == "sqlite" else "format"
    text = str(statement.compile(dialect=type(connection.dialect)(paramstyle=style)))  # type: ignore[call-arg]
    return connection.exec_driver_sql(text, rows).rowcount


def load(connection: sa.Connection, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
    """Adds rows that are known to be new, the quickest way that the database has."""
    if connection.dialect.name == "sqlite":
        execute_many(connection, insert(connection, table), rows)
    elif rows:
        _copy(connection, table.name, rows)


def upsert_distinct(
    connection: sa.Connection, table: sa.Table, resolve: Callable[[Insert], Insert], rows: Sequence[Sequence[Any]]
) -> int:
    """Like `execute_many`, for rows with distinct keys, which lets PostgreSQL take them by COPY."""
    if connection.dialect.name == "sqlite":
        return execute_many(connection, resolve(insert(connection, table)), rows)
    connection.exec_driver_sql(f"CREATE TEMPORARY TABLE arriving (LIKE {table.name}) ON COMMIT DROP")
    _copy(connection, "arriving", rows)
    arriving = sa.select(sa.table("arriving", *map(sa.column, table.c.keys())))
    statement = resolve(insert(connection, table).from_select(table.c.keys(), arriving))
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
