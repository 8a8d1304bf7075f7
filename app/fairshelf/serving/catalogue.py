"""The catalogue in memory. A book's row is its key in the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fairshelf.errors import NotFoundError
from fairshelf.store.books import Book, Status
from fairshelf_model.arrays import Mask


@dataclass(frozen=True)
class Catalogue:
    """Never changed: a request keeps the one that it started with."""

    books: list[Book] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    listed: Mask = field(default_factory=lambda: np.zeros(0, bool))

    def updated(self, changed: Sequence[Book]) -> "Catalogue":
        """`changed` is ordered by key."""
        if not changed:
            return self
        books = self.books.copy()
        for book in changed:
            books[book.key : book.key + 1] = [book]
        status = np.array([book.status for book in books])
        # With no catalogue at all, books are simply their ids.
        shown = Status.MENTIONED if (status == Status.MENTIONED).all() else Status.DESCRIBED
        listed = (status == shown) & ~np.array([book.hidden for book in books])
        return Catalogue(books, self.rows | {book.book_id: book.key for book in changed}, listed)

    def row_of(self, book_id: str) -> int:
        if book_id not in self.rows:
            raise NotFoundError(f"There is no book {book_id!r}.")
        return self.rows[book_id]
