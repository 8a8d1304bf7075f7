"""SQLite's connections, locks and errors."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fairshelf.common.errors import FairshelfError, UnavailableError
from fairshelf.common.locks import lock_file

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = ON",
    "mmap_size = 2147418112",
)
_SECONDS_TO_GIVE_WAY = 1
_SECONDS_FOR_READERS = 0.25


class Sqlite:
    def __init__(self, url: sa.URL, patience: float) -> None:
        # Transactions are begun explicitly, so that a single read doesn't pay for one.
        self.engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            connect_args={"timeout": patience},
            hide_parameters=True,
            pool_size=10,
            max_overflow=-1,
        )
        sa.event.listen(self.engine, "connect", _prepare)
        self._queue, self._turn = (Path(f"{url.database}-{name}") for name in ("queue", "turn"))
        self._patience = patience

    def begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_write(self, connection: sa.Connection, seconds: float, cleanup: ExitStack) -> None:
        """Begins a write transaction, using file locks so that writers take turns.

        SQLite's own waiters back off, and would starve while an import commits chunk after chunk.
        """
        start, turn = time.monotonic(), cleanup.enter_context(self._turn.open("a"))
        # A waiting writer holds the queue lock, so one that has just finished can't get ahead of it.
        # That lock is only for fairness, so it is skipped after a while in case its holder was suspended.
        with self._queue.open("a") as queue:
            lock_file(queue, start + min(seconds, _SECONDS_TO_GIVE_WAY))
            if not lock_file(turn, start + seconds):
                raise TimeoutError
        try:
            with self._waiting(connection, max(start + seconds - time.monotonic(), 0.1)):
                connection.exec_driver_sql("BEGIN IMMEDIATE")
        except sa.exc.OperationalError as error:
            if isinstance(error.orig, sqlite3.Error) and error.orig.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise TimeoutError from None
            raise

    def clear_log(self, connection: sa.Connection) -> bool:
        # Writers are held up for as long as this waits.
        with self._waiting(connection, _SECONDS_FOR_READERS):
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    @contextmanager
    def _waiting(self, connection: sa.Connection, seconds: float) -> Iterator[None]:
        driver: Any = connection.connection.driver_connection
        driver.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        try:
            yield
        finally:
            # An interruption closes the connection.
            if not connection.invalidated:
                driver.execute(f"PRAGMA busy_timeout = {self._patience * 1000:.0f}")

    def explain(self, error: Exception) -> FairshelfError | None:
        # A file that is damaged, or no database at all, raises the base class itself.
        if isinstance(error, sqlite3.OperationalError) or type(error) is sqlite3.DatabaseError:
            return UnavailableError(f"The database can't be used ({error}). Check it and try again.")
        return None


def _prepare(connection: Any, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
