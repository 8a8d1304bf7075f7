"""The volumes of one series, and which of them a reader should have next."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairshelf.domain.people import author_keys
from fairshelf.domain.records import Book
from fairshelf.domain.series import series_key, volumes_of
from fairshelf.domain.text import fold
from fairshelf.domain.titles import edition_key
from fairshelf_model.arrays import Floats, Ints, Mask

_READ_IN_ANY_ORDER = re.compile(r"picture.?book|board.?book|non.?fiction")
_OLDEST_START_OF_PICTURE_BOOKS = 4
_FEWEST_AUTHORS_OF_A_PUBLISHERS_SERIES = 3


class Place(NamedTuple):
    """The volumes that one work holds. They are one and the same, unless it is an omnibus."""

    first: float
    last: float


@dataclass(frozen=True, eq=False)
class Series:
    places: dict[int, Place]
    """The place of each numbered work."""
    edition_keys: frozenset[int]
    is_ordered: bool
    """Whether a reader should start at the beginning."""

    @cached_property
    def works_at(self) -> dict[float, list[int]]:
        """The works that start at each position, in order of position. Single volumes come before omnibuses."""
        works = defaultdict(list)
        for work, place in sorted(self.places.items(), key=lambda item: (item[1], item[0])):
            works[place.first].append(work)
        return dict(works)

    @cached_property
    def main_positions(self) -> list[float]:
        """The positions in order, less prequels and stories between volumes, which a reader may pass over."""
        return [each for each in self.works_at if each >= 1 and not each % 1] or list(self.works_at)

    @cached_property
    def has_start(self) -> bool:
        """Whether the series should be read in order, and the catalogue has its opening."""
        return self.is_ordered and self.main_positions[0] <= 1

    def start_for(self, work: int) -> int:
        """Returns the work that a newcomer should have in place of this one, or -1 if there are several openings."""
        if not self.has_start:
            return work
        opening, *others = self.shortest_at(self.main_positions[0])
        return -1 if others else opening

    def shortest_at(self, position: float) -> list[int]:
        """Returns the works that start there and hold the fewest volumes."""
        works = self.works_at[position]
        return [work for work in works if self.places[work] == self.places[works[0]]]

    def covered_by(self, works: Iterable[int]) -> set[float]:
        """Returns the positions that these works hold, of which each must be in the series."""
        covered = set[float]()
        for first, last in map(self.places.__getitem__, works):
            if first == last:
                covered.add(first)
            else:
                covered.update(each for each in self.works_at if first <= each <= last)
        return covered

    def due(self, read: set[float], done: Container[float]) -> float | None:
        """Returns the first position after the earliest one `read` that is not `done`, if there is one."""
        earliest = min(read)
        for positions in (self.main_positions, self.works_at):
            for position in positions:
                if position > earliest and position not in done:
                    return position
        return None


def series_named(key: str, books: Iterable[Book]) -> dict[int, Series]:
    """Maps the work of each of these books, which are numbered in a series with this key, to its series.

    Where two authors each have a book at one position, they have two series that happen to share a name.
    """
    numbered: dict[int, tuple[Book, Place]] = {}
    # A work takes its place from its lead edition, or else from the oldest edition that has one.
    for book in sorted(books, key=lambda book: (book.key != book.work, book.key)):
        for name, first, last in volumes_of(book):
            if first is not None and series_key(name) == key:
                numbered.setdefault(book.work, (book, Place(first, last or first)))
    holders: dict[float, set[str]] = {}
    is_shared = False
    for book, place in numbered.values():
        if authors := set(author_keys(book.authors)):
            is_shared |= authors.isdisjoint(holders.setdefault(place.first, authors))
    groups = defaultdict(list)
    for book, place in numbered.values():
        groups[author_keys(book.authors)[:1] if is_shared else ()].append((book, place))
    found: dict[int, Series] = {}
    for group in groups.values():
        keys = frozenset(edition_key(book) for book, _ in group) - {0}
        series = Series({book.work: place for book, place in group}, keys, _is_ordered([book for book, _ in group]))
        found |= dict.fromkeys(series.places, series)
    return found


def _is_ordered(books: Sequence[Book]) -> bool:
    """Returns False for picture books, non-fiction, and a publisher's series of books by many authors."""
    authors = {author_keys(book.authors)[:1] for book in books}
    if len(authors) >= _FEWEST_AUTHORS_OF_A_PUBLISHERS_SERIES and 2 * len(authors) > len(books):
        return False
    loose = sum(
        (book.min_age is not None and book.min_age <= _OLDEST_START_OF_PICTURE_BOOKS)
        or bool(_READ_IN_ANY_ORDER.search(fold("|".join(book.genres))))
        for book in books
    )
    return 2 * loose <= len(books)


def openings(work_of: Ints, series: Ints, firsts: Floats, lasts: Floats) -> Mask:
    """Marks every work but the sequels, given each edition's series (zero for none) and positions (NaN for none)."""
    numbered = np.flatnonzero((series != 0) & ~np.isnan(firsts))
    names, places = np.unique(series[numbered], return_inverse=True)[1], firsts[numbered]
    ranks = places + 1e6 * ((places < 1) | (places % 1 > 0)) + 0.5 * (lasts[numbered] > places)
    lowest, is_opening = np.full(len(numbered), np.inf), np.ones(len(work_of), bool)
    np.minimum.at(lowest, names, ranks)
    is_opening[work_of[numbered]] = False
    is_opening[work_of[numbered[ranks == lowest[names]]]] = True
    return is_opening
