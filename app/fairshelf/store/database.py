"""Connections and transactions that work the same on SQLite and PostgreSQL. Every wait has a timeout."""

import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from typing import Any, Protocol

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from fairshelf.common.errors import FairshelfError, InvalidError, UnavailableError
from fairshelf.common.settings import Settings
from fairshelf.store.erasures import Erasures
from fairshelf.store.schema import state
from fairshelf.store.sqlite import Sqlite

SCHEMA = "fairshelf"
SECONDS_FOR_REQUESTS = 5
"""How long a server waits for the write lock."""
SECONDS_FOR_COMMANDS = 60
_SECONDS_ONCE_BLOCKED = 0.1
_SECONDS_BETWEEN_CHECKS = 1
_BLOCKED = (
    "Another process has held the database's write lock for too long; it may be an import that was suspended. "
    "Resume it or end it, and try again."
)


class Backend(Protocol):
    """The operations that differ between SQLite and PostgreSQL."""

    engine: sa.Engine

    def begin_snapshot(self, connection: sa.Connection) -> None: ...

    def begin_write(self, connection: sa.Connection, seconds: float, cleanup: ExitStack) -> None:
        """Takes the store's write lock, or raises TimeoutError."""

    def explain(self, error: Exception) -> FairshelfError | None:
        """Translates a driver error into one that an operator can act on. Returns None if it is a bug in Fairshelf."""


class Database:
    def __init__(self, settings: Settings, patience: float = SECONDS_FOR_COMMANDS) -> None:
        """Sets up the connection pool. `patience` is how many seconds a write waits for the write lock."""
        self._backend, self._patience = _backend(settings, patience), patience
        self._engine = self._backend.engine
        self.is_local = isinstance(self._backend, Sqlite)
        self.erasures = Erasures(settings)
        self._writer = threading.RLock()
        self._is_blocked = False
        self._writable_until = 0.0
        self._closing = ExitStack()
        self._closing.callback(self._engine.dispose)
        # SQLite moves its log into the database file when the last connection closes, so this also runs at exit.
        self.close = weakref.finalize(self, self._closing.close)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Yields a connection with no transaction, on which each statement sees the latest commit."""
        with self._explaining(), self._engine.connect() as connection:
            yield connection

    def local_rows(self, query: sa.SelectBase, *values: object) -> list[Any]:
        """Runs a query on SQLite. Its connection stays open, since a pool checkout costs more than a short read."""
        try:
            rows: list[Any] = self._kept.execute(_sqlite_text(query), values).fetchall()
        except self._engine.dialect.loaded_dbapi.Error:
            with self._explaining():
                raise
        return rows

    @cached_property
    def _kept(self) -> Any:
        with self._explaining():
            return self._closing.enter_context(self._engine.connect()).connection.driver_connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Yields a connection in a read transaction, in which every statement sees the same commit."""
        with self.read() as connection:
            self._backend.begin_snapshot(connection)
            yield connection
            # After an exception, returning the connection to the pool ends the transaction.
            connection.exec_driver_sql("COMMIT")

    @contextmanager
    def write(self, commit: bool = True, patience: float | None = None) -> Iterator[sa.Connection]:
        """Yields a connection in a write transaction.

        Only one writer runs at a time, so change numbers and keys are assigned in commit order.
        """
        # Once the lock is known to be stuck, a long wait would only tie up the threads that reads need too.
        seconds = patience or (_SECONDS_ONCE_BLOCKED if self._is_blocked else self._patience)
        deadline = time.monotonic() + seconds
        with ExitStack() as locks, ExitStack() as transaction:
            try:
                # An interruption is raised just as a wait ends, so the release must be arranged before the wait.
                locks.callback(self._release_if_held)
                if not self._writer.acquire(timeout=seconds):
                    raise TimeoutError
                connection = transaction.enter_context(self.read())
                self._backend.begin_write(connection, max(deadline - time.monotonic(), 0.001), locks)
            except TimeoutError:
                self._is_blocked, self._writable_until = True, 0
                raise UnavailableError(_BLOCKED) from None
            self._is_blocked = False
            yield connection
            connection.exec_driver_sql("COMMIT" if commit else "ROLLBACK")

    def _release_if_held(self) -> None:
        with suppress(RuntimeError):
            self._writer.release()

    def check_writable(self) -> None:
        """Raises the error that a write would. Success is cached for a second, so frequent checks delay no write."""
        if time.monotonic() > self._writable_until:
            with self.write(commit=False) as connection:
                connection.execute(sa.update(state).where(sa.false()).values(change=0))
            self._writable_until = time.monotonic() + _SECONDS_BETWEEN_CHECKS

    def clear_log(self) -> bool:
        """Truncates SQLite's write-ahead log, which keeps deleted data. Returns False if a long read still needs it."""
        with suppress(UnavailableError), self.read() as connection:
            return not isinstance(self._backend, Sqlite) or self._backend.clear_log(connection)
        return False

    def refresh_statistics(self) -> None:
        """Runs ANALYZE on PostgreSQL. Call it after a bulk load.

        Until the planner knows how few rows each reader has, it reads histories very slowly.
        """
        if not self.is_local:
            with self.read() as connection:
                connection.exec_driver_sql("ANALYZE books, readers, interactions")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.TimeoutError:
            raise UnavailableError("The database is too slow to free a connection. Check it and try again.") from None
        except (sa.exc.DBAPIError, self._engine.dialect.loaded_dbapi.Error) as error:
            if (explained := self._backend.explain(getattr(error, "orig", error))) is None:
                raise
            self._writable_until = 0
            raise explained from error


@cache
def _sqlite_text(query: sa.SelectBase) -> str:
    return str(query.compile(dialect=sqlite.dialect()))


def _backend(settings: Settings, patience: float) -> Backend:
    if settings.database_url is None:
        path = settings.private_home() / "fairshelf.db"
        if not path.exists():
            # SQLite gives its log files the permissions of this one.
            path.touch(mode=0o600)
        return Sqlite(sa.URL.create("sqlite", database=str(path)), patience)
    try:
        if settings.database_url.startswith("postgres"):
            from fairshelf.store.postgres import Postgres

            return Postgres(settings.database_url, SCHEMA, patience)
        url = sa.make_url(settings.database_url)
    except ImportError:
        raise InvalidError("PostgreSQL needs its driver. Install Fairshelf with the postgres extra.") from None
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidError(
            "FAIRSHELF_DATABASE_URL is not a URL. Write it as postgresql://user:password@host/name."
        ) from None
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InvalidError("FAIRSHELF_DATABASE_URL must name a PostgreSQL database or an SQLite file.")
    return Sqlite(url, patience)
