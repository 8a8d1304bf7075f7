"""The catalogue in memory. An edition's row is its key in the store, and a work's is that of its lead edition."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairshelf.errors import NotFoundError
from fairshelf.isbns import core, valid_isbn
from fairshelf.serving.index import Index
from fairshelf.serving.series import Volumes
from fairshelf.store.books import Book, Status
from fairshelf.works import by_work
from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.library import Interactions

_FACTS = np.dtype(
    [
        ("status", "i1"),
        ("work", "i4"),
        ("hidden", "?"),
        ("withdrawn", "?"),
        ("min_age", "f4"),
        ("max_age", "f4"),
        ("added_at", "i8"),
    ]
)


@dataclass(frozen=True)
class Catalogue:
    """Never changed: a request keeps the one that it started with."""

    books: list[Book] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    facts: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, _FACTS))
    index: Index = field(default_factory=Index)

    def updated(self, changed: Sequence[Book]) -> "Catalogue":
        """`changed` is ordered by key."""
        if not changed:
            return self
        books, keys = self.books.copy(), np.array([book.key for book in changed])
        for book in changed:
            books[book.key : book.key + 1] = [book]
        facts = np.concatenate([self.facts, np.zeros(len(books) - len(self.facts), _FACTS)])
        facts[keys] = [
            (book.status, book.work, book.hidden, book.withdrawn, book.min_age, book.max_age, book.added_at)
            for book in changed
        ]
        return Catalogue(
            books, self.rows | {book.book_id: book.key for book in changed}, facts, self.index.updated(books, keys)
        )

    @cached_property
    def work_of(self) -> Ints:
        return self.facts["work"].copy()

    @cached_property
    def editions(self) -> dict[int, list[int]]:
        """Of each work that has several, the lead first."""
        editions: dict[int, list[int]] = {}
        for row in np.flatnonzero(self.work_of != np.arange(len(self.books))).tolist():
            editions.setdefault(self.books[row].work, [self.books[row].work]).append(row)
        return editions

    @cached_property
    def offered(self) -> Mask:
        """The editions that a list may name."""
        status = self.facts["status"]
        # With no catalogue at all, books are simply their ids.
        shown: Mask = status == (Status.MENTIONED if (status == Status.MENTIONED).all() else Status.DESCRIBED)
        shown &= ~self.facts["withdrawn"]
        return shown

    @cached_property
    def listed(self) -> Mask:
        """The works that a list may hold. Hiding any edition hides the work; one that left a feed goes alone."""
        return self.works(self.offered) & ~self.works(self.facts["hidden"] & ~self.facts["withdrawn"])

    @cached_property
    def ages(self) -> tuple[Floats, Floats]:
        """Each work's strictest lowest and highest age; NaN where no edition gives one."""
        lowest, highest = np.full((2, len(self.books)), np.nan, np.float32)
        np.fmax.at(lowest, self.work_of, self.facts["min_age"])
        np.fmin.at(highest, self.work_of, self.facts["max_age"])
        return lowest, highest

    def works(self, editions: Mask | Ints) -> Mask:
        """The works of these editions."""
        chosen = np.zeros(len(self.books), bool)
        chosen[self.work_of[editions]] = True
        return chosen

    def editions_with(self, facet: str, terms: Iterable[str]) -> Mask:
        """Those with any of the terms."""
        chosen = np.zeros(len(self.books), bool)
        for term in terms:
            chosen[self.index.find(facet, term)[0]] = True
        return chosen

    def works_with(self, facet: str, terms: Iterable[str]) -> Mask:
        editions = self.editions_with(facet, terms)
        return self.works(editions) if self.editions else editions

    def editions_of(self, work: int) -> list[Book]:
        return [self.books[row] for row in self.editions.get(work, [work])]

    def by_work(self, interactions: Interactions) -> Interactions:
        return by_work(interactions, self.work_of)

    def find(self, book_id: str) -> int | None:
        """By its id, or else by any spelling of its ISBN."""
        row = self.rows.get(book_id)
        if row is not None and self.books[row].status == Status.DESCRIBED:
            return row
        if (isbn := valid_isbn(book_id)) and len(found := self.index.find("isbn", core(isbn))[0]):
            return int(found.min())
        return None if row is None or self.books[row].status == Status.DELETED else row

    def row_of(self, book_id: str) -> int:
        if (row := self.find(book_id)) is None:
            raise NotFoundError(f"There is no book {book_id!r}.")
        return row

    @cached_property
    def volumes(self) -> Volumes:
        return Volumes.of(self.books)
