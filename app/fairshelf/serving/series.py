"""Which volume of each series a reader should have next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairshelf.store.books import Book
from fairshelf.text import label
from fairshelf_model.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Volumes:
    """The works that have a numbered place in a series, ordered by series and place."""

    works: Ints
    series: Ints
    places: Floats
    openings: Mask
    """Those that a newcomer to their series starts with: the first, leaving prequels aside."""

    @classmethod
    def of(cls, books: Sequence[Book]) -> Self:
        numbers: dict[str, int] = {}
        found: dict[int, tuple[int, float]] = {}
        for book in books:
            if book.series and book.series_position is not None and (book.key == book.work or book.work not in found):
                found[book.work] = numbers.setdefault(label(book.series), len(numbers)), book.series_position
        series, places = np.array(list(found.values())).reshape(-1, 2).T
        order = np.lexsort((places, series))
        series, places = series[order].astype(np.int64), places[order]
        first = np.full(len(numbers), np.inf)
        ranks = np.where(places >= 1, places, places + 1e6)
        np.minimum.at(first, series, ranks)
        return cls(np.array(list(found), np.int64)[order], series, places, ranks == first[series])

    def not_next(self, read: Ints) -> Ints:
        """All but the first unread volume after the earliest one read, or the opening of a series not begun."""
        is_read, due = np.isin(self.works, read), self.openings.copy()
        for series in np.unique(self.series[is_read]):
            own = slice(*self.series.searchsorted([series, series + 1]))
            places, done = self.places[own], self.places[own][is_read[own]]
            due[own] = places == places[(places > done[0]) & ~np.isin(places, done)].min(initial=np.inf)
        return self.works[~due]
