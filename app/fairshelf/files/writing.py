"""Commits an import in short transactions, so that HTTP writes get their turn."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

import sqlalchemy as sa

from fairshelf.files.options import ImportOptions
from fairshelf.store.database import Database
from fairshelf_model.library import Progress


class Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> Any: ...


T = TypeVar("T", bound=Sliceable)


def in_chunks(
    database: Database, rows: T, size: int, options: ImportOptions, progress: Progress
) -> Iterator[tuple[sa.Connection, T]]:
    """A dry run does the same work and rolls each chunk back, so its counts are the real ones."""
    for start in range(0, len(rows), size):
        progress("Writing", start / len(rows))
        with database.write(commit=not options.dry_run) as connection:
            yield connection, rows[start : start + size]
