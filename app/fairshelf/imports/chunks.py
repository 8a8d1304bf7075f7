"""Commits an import in short transactions, so that HTTP writes get their turn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import sqlalchemy as sa

from fairshelf.imports.summary import Summary
from fairshelf.store.books import Outcome
from fairshelf.store.database import Database


class Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> Any: ...


T = TypeVar("T", bound=Sliceable)


class Observer:
    """Receives an import's progress. This base class ignores it."""

    def report(self, stage: str, done: float) -> None:
        pass

    def record(self, connection: sa.Connection, summary: Summary) -> None:
        """Records progress inside each chunk's transaction, so that the record always matches what was stored."""


@dataclass(frozen=True)
class ChunkWriter:
    database: Database
    summary: Summary
    observer: Observer

    def write(self, rows: T, size: int, store: Callable[[sa.Connection, T], object]) -> None:
        """Calls `store` on each chunk in its own transaction, and adds any `Outcome` that it returns to the summary.

        A dry run does the same work, and rolls each chunk back.
        """
        for start in range(0, len(rows), size):
            self.observer.report("Writing", start / len(rows))
            with self.database.write(commit=not self.summary.dry_run) as connection:
                if isinstance(outcome := store(connection, rows[start : start + size]), Outcome):
                    self.summary.include(outcome)
                self.observer.record(connection, self.summary)
