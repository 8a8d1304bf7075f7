"""Which volume of each series a reader should have next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairshelf.store.books import Book
from fairshelf.text import label
from fairshelf_model.arrays import Floats, Ints, Mask, offsets_of


@dataclass(frozen=True)
class Volumes:
    """The works that have a numbered place in a series, ordered by series and place."""

    works: Ints
    offsets: Ints
    """Where each series starts."""
    places: Floats
    series_of: Ints
    """For every row of the catalogue; -1 outside these works."""
    for_newcomers: Mask
    """For every row. A newcomer to a series starts with its first volume, leaving prequels aside."""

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
        works = np.array(list(found), np.int64)[order]
        series_of, for_newcomers = np.full(len(books), -1), np.ones(len(books), bool)
        series_of[works], for_newcomers[works] = series, ranks == first[series]
        return cls(works, offsets_of(np.bincount(series)), places, series_of, for_newcomers)

    def span(self, series: int) -> slice:
        return slice(self.offsets[series], self.offsets[series + 1])

    def due(self, read: Ints) -> Mask:
        """Of a series begun, only the first unread volume after the earliest one read."""
        due, had = self.for_newcomers.copy(), set(read.tolist())
        for series in set(self.series_of[read].tolist()) - {-1}:
            own = self.span(series)
            volumes = list(zip(self.works[own].tolist(), self.places[own].tolist(), strict=True))
            done = {place for work, place in volumes if work in had}
            earliest = min(done)
            following = next((place for _, place in volumes if place > earliest and place not in done), None)
            for work, place in volumes:
                due[work] = place == following
        return due
