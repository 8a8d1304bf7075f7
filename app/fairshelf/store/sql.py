"""Statements that SQLAlchemy leaves to each dialect, and bulk execution."""

from collections.abc import Iterator, Sequence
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


def batches(values: Sequence[T], size: int = _VALUES_IN_LIST) -> Iterator[Sequence[T]]:
    """By default, few enough for one IN list."""
    return (values[start : start + size] for start in range(0, len(values), size))


def next_key(connection: sa.Connection, table: sa.Table) -> int:
    key: int = connection.execute(sa.select(sa.func.coalesce(sa.func.max(table.c.key) + 1, 0))).scalar_one()
    return key
