"""How much each book is being read now."""

from dataclasses import dataclass

import numpy as np

from fairshelf_model.arrays import Floats, Ints, sum_by
from fairshelf_model.library import Interactions, Kind, Library

_HALF_LIFE = 30 * 86_400
_UNDATED_WEIGHT = 0.05
"""An undated read counts as one of about four months ago."""


@dataclass(frozen=True)
class Demand:
    as_of: float
    """The time of the latest read counted."""
    dated: Floats
    undated: Floats


def measure_demand(library: Library) -> Demand:
    reads = library.interactions[library.interactions.kinds == Kind.READ]
    loans = library.anonymous
    books, times = np.append(reads.books, loans.books), np.append(reads.times, loans.times)
    counts = np.append(np.ones(len(reads)), loans.counts)
    as_of, undated = float(np.nanmax(times, initial=0)), np.isnan(times)
    dated = sum_by(books[~undated], (counts * _fade(as_of - times))[~undated], library.book_count)
    return Demand(as_of, dated, sum_by(books, counts * undated, library.book_count))


class LiveDemand:
    """Adds the reads that have happened since training."""

    def __init__(self, trained: Demand, now: float) -> None:
        self._trained, self._loaded_at = trained, now
        self._since = np.zeros(len(trained.dated))
        self._counted: dict[int, Interactions] = {}

    def recount(self, readers: Ints, interactions: Interactions, book_count: int) -> None:
        """`interactions` are all that these readers now have."""
        fresh = interactions[(interactions.kinds == Kind.READ) & (interactions.times > self._trained.as_of)]
        earlier = [self._counted.pop(reader) for reader in readers.tolist() if reader in self._counted]
        since = np.pad(self._since, (0, book_count - len(self._since)))
        for sign, reads in ((-1, Interactions.joined([fresh[:0], *earlier])), (1, fresh)):
            np.add.at(since, reads.books, sign * _fade(self._loaded_at - reads.times))
        self._counted.update((reader, fresh.of_reader(reader)) for reader in np.unique(fresh.readers).tolist())
        self._since = since

    def at(self, now: float, book_count: int) -> Floats:
        """Reads, each halving in weight every thirty days."""
        trained, since = self._trained, self._since[:book_count]
        demand = np.zeros(book_count)
        demand[: len(trained.dated)] = trained.dated * _fade(now - trained.as_of) + _UNDATED_WEIGHT * trained.undated
        demand[: len(since)] += np.maximum(since, 0) * _fade(now - self._loaded_at)
        return demand


def _fade(age: Floats | float) -> Floats:
    weights: Floats = np.exp2(-np.asarray(age) / _HALF_LIFE)
    return weights
