"""SQL statements that differ between SQLite and PostgreSQL, and helpers for running statements in bulk."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from fairshelf.common import clock

T = TypeVar("T")
Rows = Sequence[Sequence[Any]]
Insert = postgresql.Insert | sqlite.Insert

_VALUES_IN_LIST = 10_000
_ROWS_IN_STATEMENT = 500


Resolver = Callable[[Insert], Insert]
"""A function that adds an ON CONFLICT clause to an insert."""


def upsert(connection: sa.Connection, table: sa.Table, columns: Sequence[str], resolve: Resolver, rows: Rows) -> int:
    """Inserts or updates the rows in order, and returns how many of them changed the table."""
    if not rows:
        return 0
    text, places = _upsert_text(connection.dialect.name, table, tuple(columns), resolve)
    if places != list(range(len(columns))):
        rows = [tuple(row[place] for place in places) for row in rows]
    return connection.exec_driver_sql(text, rows).rowcount


def keeping(insert: Insert) -> Insert:
    """Resolves a conflict by keeping the stored row."""
    return insert.on_conflict_do_nothing()


def replacing(insert: Insert) -> Insert:
    """Resolves a conflict by replacing the stored row."""
    key = [column.name for column in insert.table.primary_key]
    return insert.on_conflict_do_update(
        index_elements=key, set_={new.name: new for new in insert.excluded if new.name not in key}
    )


@cache
def _upsert_text(dialect: str, table: sa.Table, columns: tuple[str, ...], resolve: Resolver) -> tuple[str, list[int]]:
    """Returns the upsert's SQL, and each parameter's column index. Cached, since compiling is slower than a write."""
    if dialect == "sqlite":
        compiled = resolve(sqlite.insert(table)).compile(dialect=sqlite.dialect(), column_keys=columns)
    else:
        driver = postgresql.psycopg.dialect(paramstyle="format")
        compiled = resolve(postgresql.insert(table)).compile(dialect=driver, column_keys=columns)
    return str(compiled), [columns.index(name) for name in compiled.positiontup or ()]


def load(connection: sa.Connection, table: sa.TableClause, columns: Sequence[str], rows: Rows) -> None:
    """Inserts rows that are known to be new, by the database's fastest method."""
    target = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, columns))})"
    if connection.dialect.name == "sqlite":
        # Inserting many rows per statement takes half the time of inserting them one by one.
        marks = f"({','.join('?' * len(columns))})"
        for batch in batches(rows, _ROWS_IN_STATEMENT):
            statement = f"INSERT INTO {target} VALUES {','.join([marks] * len(batch))}"
            connection.exec_driver_sql(statement, tuple(chain.from_iterable(batch)))
    elif rows:
        driver: Any = connection.connection.driver_connection
        with driver.cursor().copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def upsert_distinct(
    connection: sa.Connection, table: sa.Table, columns: Sequence[str], resolve: Resolver, rows: Rows
) -> int:
    """Works like `upsert`, but requires rows with distinct keys, so that PostgreSQL can load them by COPY."""
    if connection.dialect.name == "sqlite":
        return upsert(connection, table, columns, resolve, rows)
    connection.exec_driver_sql(f"CREATE TEMPORARY TABLE arriving (LIKE {table.name} INCLUDING DEFAULTS) ON COMMIT DROP")
    arriving = sa.table("arriving", *map(sa.column, columns))
    load(connection, arriving, columns, rows)
    statement = resolve(postgresql.insert(table).from_select(columns, sa.select(arriving)))
    return connection.execute(statement.execution_options(preserve_rowcount=True)).rowcount


def now(connection: sa.Connection) -> int:
    """Returns the time by the database's clock, which is the same for all machines that share a store."""
    if connection.dialect.name == "sqlite":
        return clock.now()
    return clock.from_datetime(connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one())


def raw_rows(result: sa.CursorResult[Any]) -> Sequence[Any]:
    """Returns the driver's own rows. They are quicker to get than SQLAlchemy's, and equal for numbers and text."""
    with result:
        return result.cursor.fetchall()


def where_in(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], column: sa.Column[Any], values: Sequence[Any]
) -> list[Any]:
    """Returns the query's raw rows where `column` is in `values`, in batches so that any number of values works."""
    return [row for batch in batches(values) for row in raw_rows(connection.execute(query.where(column.in_(batch))))]


def batches(values: Sequence[T], size: int = _VALUES_IN_LIST) -> Iterator[Sequence[T]]:
    """Splits values into batches, which by default are small enough for one IN list."""
    return (values[start : start + size] for start in range(0, len(values), size))


def next_key(connection: sa.Connection, table: sa.Table) -> int:
    key: int = connection.execute(sa.select(sa.func.coalesce(sa.func.max(table.c.key) + 1, 0))).scalar_one()
    return key
