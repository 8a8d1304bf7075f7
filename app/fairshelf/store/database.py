"""Connections and transactions, alike on SQLite and PostgreSQL."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from fairshelf.errors import InvalidError, UnavailableError
from fairshelf.settings import Settings

SCHEMA = "fairshelf"
_WRITE_LOCK = 0x6661_6972
_SQLITE_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = ON",
    "mmap_size = 2147418112",
)
_SECONDS_FOR_LOCK = 30
_SECONDS_TO_CONNECT = 3
_NETWORK_TIMEOUTS = {
    "connect_timeout": _SECONDS_TO_CONNECT,
    "tcp_user_timeout": 5000,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
}


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.is_local = url.get_backend_name() == "sqlite"
        arguments = {"timeout": _SECONDS_FOR_LOCK} if self.is_local else _NETWORK_TIMEOUTS
        try:
            # Transactions are begun by hand below, so that a single read pays for none.
            self._engine = sa.create_engine(
                url,
                isolation_level="AUTOCOMMIT",
                connect_args=arguments,
                hide_parameters=True,
                pool_size=10,
                max_overflow=-1 if self.is_local else 0,
                pool_timeout=_SECONDS_TO_CONNECT,
            )
        except ImportError:
            raise InvalidError("PostgreSQL needs its driver. Install Fairshelf with the postgres extra.") from None
        sa.event.listen(self._engine, "connect", self._prepare)
        self._file = url.database if self.is_local else None
        self._writer = threading.Lock()
        self._closing = ExitStack()

    def close(self) -> None:
        self._closing.close()
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Each statement sees the latest commit."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except (
            sa.exc.OperationalError,
            sa.exc.TimeoutError,
            self._engine.dialect.loaded_dbapi.OperationalError,
        ) as error:
            raise _unavailable(error) from error

    def local_rows(self, query: sa.Select[*tuple[Any, ...]], *values: object) -> list[Any]:
        """From SQLite, on a connection that is kept open: taking one from the pool costs more than a short read."""
        try:
            rows: list[Any] = self._kept.execute(_sqlite_text(query), values).fetchall()
        except sqlite3.OperationalError as error:
            raise _unavailable(error) from error
        return rows

    @cached_property
    def _kept(self) -> Any:
        connection = self._closing.enter_context(self.read())
        return connection.connection.driver_connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Every statement sees the same commit."""
        with self._transaction("BEGIN" if self.is_local else "BEGIN ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def write(self, commit: bool = True) -> Iterator[sa.Connection]:
        """Writers take turns, so change numbers and keys are given out in commit order."""
        with (
            self._writer,
            self._turn(),
            self._transaction("BEGIN IMMEDIATE" if self.is_local else "BEGIN", commit) as connection,
        ):
            if not self.is_local:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            yield connection

    def refresh_statistics(self) -> None:
        """After a bulk load. Until PostgreSQL has seen how few rows a reader has, it reads histories very slowly."""
        if not self.is_local:
            with self.read() as connection:
                connection.exec_driver_sql("ANALYZE books, readers, interactions")

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """SQLite's waiters poll, and would starve behind an import's chunks; these locks hand over in turn."""
        if self._file is None:
            yield
            return
        with open(f"{self._file}-queue", "a") as queue, open(f"{self._file}-turn", "a") as turn:  # noqa: PTH123
            # Whoever waits holds the queue, so a writer that has just finished can't go again ahead of them.
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(turn, fcntl.LOCK_EX)
            fcntl.flock(queue, fcntl.LOCK_UN)
            yield

    @contextmanager
    def _transaction(self, begin: str, commit: bool = True) -> Iterator[sa.Connection]:
        with self.read() as connection:
            connection.exec_driver_sql(begin)
            yield connection
            # After an exception, returning the connection to the pool rolls it back.
            connection.exec_driver_sql("COMMIT" if commit else "ROLLBACK")

    def _prepare(self, connection: Any, _: object) -> None:
        if self.is_local:
            for pragma in _SQLITE_PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
        else:
            # The database may be the app's own, so our tables keep to a schema.
            connection.execute(f"SET search_path = {SCHEMA}")


def _unavailable(error: Exception) -> UnavailableError:
    cause = str(getattr(error, "orig", error)).splitlines()[0]
    return UnavailableError(f"The database can't be used ({cause}). Check it and try again.")


@cache
def _sqlite_text(query: sa.Select[*tuple[Any, ...]]) -> str:
    return str(query.compile(dialect=sqlite.dialect()))


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        path = settings.private_home() / "fairshelf.db"
        if not path.exists():
            # SQLite gives its log files the permissions of this one.
            path.touch(mode=0o600)
        return sa.URL.create("sqlite", database=str(path))
    try:
        url = sa.make_url(settings.database_url)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidError(
            "FAIRSHELF_DATABASE_URL is not a URL. Write it as postgresql://user:password@host/name."
        ) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InvalidError("FAIRSHELF_DATABASE_URL must name a PostgreSQL database or an SQLite file.")
    return url
