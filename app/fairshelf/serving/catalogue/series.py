"""Works out which volume of each series a reader should have next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask, offsets_of


@dataclass(frozen=True)
class Volumes:
    """The works that have a numbered place in a series, ordered by series and place."""

    works: Ints
    offsets: Ints
    """Where each series starts in `works`."""
    places: Floats
    series_of: Ints
    """The series of each catalogue row, or -1 for a row that is not in `works`."""
    for_newcomers: Mask
    """Whether each row is due for a reader with no history. A series starts at its first volume, not at a prequel."""

    @classmethod
    def of(cls, work_of: Ints, series: Ints, places: Floats) -> Self:
        """Builds the volumes from each edition's work, series number (zero for none) and position (NaN for none)."""
        numbered = np.flatnonzero((series != 0) & ~np.isnan(places))
        # A work takes its position from its lead edition, or else from the oldest edition that has one.
        numbered = numbered[np.argsort(work_of[numbered] != numbered, kind="stable")]
        works, firsts = np.unique(work_of[numbered], return_index=True)
        series, places = np.unique(series[numbered[firsts]], return_inverse=True)[1], places[numbered[firsts]]
        order = np.lexsort((places, series))
        works, series, places = works[order], series[order], places[order]
        first, ranks = np.full(len(works), np.inf), np.where(places >= 1, places, places + 1e6)
        np.minimum.at(first, series, ranks)
        series_of, for_newcomers = np.full(len(work_of), -1), np.ones(len(work_of), bool)
        series_of[works], for_newcomers[works] = series, ranks == first[series]
        return cls(works, offsets_of(np.bincount(series)), places, series_of, for_newcomers)

    def span(self, series: int) -> slice:
        return slice(self.offsets[series], self.offsets[series + 1])

    def due(self, read: Ints) -> Mask:
        """Returns a mask of the works that may be read next.

        In a series that the reader has begun, only the first unread volume after the earliest one read is due.
        """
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
