"""Removes deleted text from SQLite's write-ahead log, retrying while training or a backup is reading the store."""

import threading

from fairshelf.store.database import Database

_SECONDS_BETWEEN_TRIES = 5


class LogClearer:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._retry: threading.Timer | None = None

    def clear(self) -> None:
        """Clears the log now if possible, and otherwise keeps retrying in the background."""
        with self._lock:
            self.stop()
            if not self._database.clear_log():
                self._retry = threading.Timer(_SECONDS_BETWEEN_TRIES, self.clear)
                self._retry.daemon = True
                self._retry.start()

    def stop(self) -> None:
        if self._retry:
            self._retry.cancel()
