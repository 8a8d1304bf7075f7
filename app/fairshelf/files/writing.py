"""Commits an import in short transactions, so that HTTP writes get their turn."""

import time
from collections.abc import Iterator
from typing import Protocol, Self, TypeVar

import sqlalchemy as sa

from fairshelf.store.database import Database
from fairshelf_model.library import Progress


class Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> Self: ...


T = TypeVar("T", bound=Sliceable)

_PAUSE_SECONDS = 0.005


def in_chunks(database: Database, rows: T, size: int, progress: Progress) -> Iterator[tuple[sa.Connection, T]]:
    for start in range(0, len(rows), size):
        progress("Writing", start / len(rows))
        with database.write() as connection:
            yield connection, rows[start : start + size]
        time.sleep(_PAUSE_SECONDS)
