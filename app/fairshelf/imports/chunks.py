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
    """Is told how an import is going. This one does nothing with it."""

    def report(self, stage: str, done: float) -> None:
        pass

    def record(self, connection: sa.Connection, summary: Summary) -> None:
        """Called in each chunk's transaction, so that a record of what was stored is never behind or ahead of it."""


@dataclass(frozen=True)
class ChunkWriter:
    database: Database
    summary: Summary
    observer: Observer

    def write(self, rows: T, size: int, store: Callable[[sa.Connection, T], object]) -> None:
        """Any outcome that `store` gives is counted. A dry run does the same work, and rolls each chunk back."""
        for start in range(0, len(rows), size):
            self.observer.report("Writing", start / len(rows))
            with self.database.write(commit=not self.summary.dry_run) as connection:
                if isinstance(outcome := store(connection, rows[start : start + size]), Outcome):
                    self.summary.include(outcome)
                self.observer.record(connection, self.summary)
