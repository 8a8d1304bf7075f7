"""Trending scores: each book's reads, decayed exponentially with age."""

import time
from dataclasses import dataclass

import numpy as np

from fairshelf_model.arrays import Floats, Ints, sum_by
from fairshelf_model.constants import TrendingConstants
from fairshelf_model.library import Interactions, Kind, Library, Ratings
from fairshelf_model.overlay import Overlay


@dataclass(frozen=True)
class Trending:
    """Each book's read counts at training. Dated reads are decayed to `as_of`."""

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
    dated = sum_by(books[~undated], (counts * _decay(as_of - times, constants))[~undated], library.book_count)
    return Trending(as_of, dated, sum_by(books, counts * undated, library.book_count), constants)


class LiveTrending:
    """Trending scores that include the reads made since training."""

    def __init__(self, trained: Trending, now: float) -> None:
        self._trained, self._loaded_at = trained, now
        self._since = np.zeros(len(trained.dated))
        self._counted = Overlay(Ratings(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)))

    def recount(self, readers: Ints, interactions: Interactions, book_count: int) -> None:
        """Recounts these readers' reads. `interactions` must hold all of their current interactions."""
        reads = interactions[(interactions.kinds == Kind.READ) & (interactions.times > self._trained.as_of)]
        weights = _decay(self._loaded_at - reads.times, self._trained.constants).astype(np.float32)
        # The overlay stores `Ratings`, so each read's weight goes in the `stars` column.
        before = self._counted.exchange(readers, Ratings(reads.readers, reads.books, weights))
        since = np.pad(self._since, (0, book_count - len(self._since)))
        np.subtract.at(since, before.books, before.stars)
        np.add.at(since, reads.books, weights)
        self._since = since

    def at(self, now: float, work_of_row: Ints) -> Floats:
        """Returns each work's trending score at `now`. `work_of_row` accounts for merges since training."""
        trained, constants, since = self._trained, self._trained.constants, self._since[: len(work_of_row)]
        decayed = trained.dated * _decay(now - trained.as_of, constants) + constants.undated_weight * trained.undated
        trending = sum_by(work_of_row[: len(decayed)], decayed, len(work_of_row))
        trending[: len(since)] += np.maximum(since, 0) * _decay(now - self._loaded_at, constants)
        return trending


def _decay(age: Floats | float, constants: TrendingConstants) -> Floats:
    weights: Floats = np.exp2(-np.asarray(age) / constants.half_life)
    return weights
