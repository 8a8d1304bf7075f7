"""Sees to it that deleted text leaves SQLite's log, even if a training or a backup is reading the store just then."""

import threading

from fairshelf.store.database import Database

_SECONDS_BETWEEN_TRIES = 5


class LogClearer:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._retry: threading.Timer | None = None

    def clear(self) -> None:
        """Now if it can, or else in the background as soon as it can."""
        with self._lock:
            self.stop()
            if not self._database.clear_log():
                self._retry = threading.Timer(_SECONDS_BETWEEN_TRIES, self.clear)
                self._retry.daemon = True
                self._retry.start()

    def stop(self) -> None:
        if self._retry:
            self._retry.cancel()
