"""How much each book is being read now."""

import time
from dataclasses import dataclass

import numpy as np

from fairshelf_model.arrays import Floats, Ints, sum_by
from fairshelf_model.constants import TrendingConstants
from fairshelf_model.library import Interactions, Kind, Library, Ratings
from fairshelf_model.overlay import Overlay


@dataclass(frozen=True)
class Trending:
    as_of: float
    """The time of the latest read counted."""
    dated: Floats
    undated: Floats
    constants: TrendingConstants


def count_trending(library: Library) -> Trending:
    reads = library.interactions[library.interactions.kinds == Kind.READ]
    loans, constants = library.anonymous, TrendingConstants()
    books, times = np.append(reads.books, loans.books), np.append(reads.times, loans.times)
    counts = np.append(np.ones(len(reads)), loans.counts)
    # A read may be dated some hours ahead, and the reads that arrive until then must still count as new.
    as_of, undated = min(float(np.nanmax(times, initial=0)), time.time()), np.isnan(times)
    dated = sum_by(books[~undated], (counts * _fade(as_of - times, constants))[~undated], library.book_count)
    return Trending(as_of, dated, sum_by(books, counts * undated, library.book_count), constants)


class LiveTrending:
    """Adds the reads that have happened since training."""

    def __init__(self, trained: Trending, now: float) -> None:
        self._trained, self._loaded_at = trained, now
        self._since = np.zeros(len(trained.dated))
        self._counted = Overlay(Ratings(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)))

    def recount(self, readers: Ints, interactions: Interactions, book_count: int) -> None:
        """`interactions` are all that these readers now have."""
        reads = interactions[(interactions.kinds == Kind.READ) & (interactions.times > self._trained.as_of)]
        weights = _fade(self._loaded_at - reads.times, self._trained.constants).astype(np.float32)
        # Each read's weight is kept in the place of its stars.
        before = self._counted.exchange(readers, Ratings(reads.readers, reads.books, weights))
        since = np.pad(self._since, (0, book_count - len(self._since)))
        np.subtract.at(since, before.books, before.stars)
        np.add.at(since, reads.books, weights)
        self._since = since

    def at(self, now: float, work_of_row: Ints) -> Floats:
        """Each work's reads, halving in weight with every half-life. `work_of_row` follows merges since training."""
        trained, constants, since = self._trained, self._trained.constants, self._since[: len(work_of_row)]
        faded = trained.dated * _fade(now - trained.as_of, constants) + constants.undated_weight * trained.undated
        trending = sum_by(work_of_row[: len(faded)], faded, len(work_of_row))
        trending[: len(since)] += np.maximum(since, 0) * _fade(now - self._loaded_at, constants)
        return trending


def _fade(age: Floats | float, constants: TrendingConstants) -> Floats:
    weights: Floats = np.exp2(-np.asarray(age) / constants.half_life)
    return weights
