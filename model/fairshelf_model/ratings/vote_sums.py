"""Each book's vote sums, from which its score is computed in constant time however many votes it has."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.constants import RECORD_BANDS
from fairshelf_model.library import Ratings
from fairshelf_model.ratings.raters import Votes

STARS = 5


def star_of(ratings: Floats) -> Ints:
    """Returns each rating's star index, from 0 to 4. Half stars round up."""
    return (ratings - 0.5).astype(np.int64)


@dataclass(frozen=True)
class VoteSums:
    cells: Floats
    """The sums of count, precision, and precision times corrected rating, with shape (books, bands, STARS, 3)."""
    totals: Floats
    """The unweighted sums of the raw and the corrected ratings, with shape (books, 2)."""
    record_bands: tuple[int, ...]

    @classmethod
    def empty(cls, book_count: int, record_bands: tuple[int, ...] = RECORD_BANDS) -> Self:
        return cls(np.zeros((book_count, len(record_bands) + 1, STARS, 3)), np.zeros((book_count, 2)), record_bands)

    def __getitem__(self, books: Ints | slice) -> Self:
        return type(self)(self.cells[books], self.totals[books], self.record_bands)

    def add(self, ratings: Ratings, votes: Votes, sign: int = 1) -> None:
        bands = np.searchsorted(self.record_bands, votes.record, "right")
        cells = 3 * ((ratings.books.astype(np.int64) * self.cells.shape[1] + bands) * STARS + star_of(ratings.stars))
        for measure, values in enumerate((np.ones(1), votes.precision, votes.precision * votes.corrected)):
            np.add.at(self.cells.reshape(-1), cells + measure, sign * values)
        for measure, values in enumerate((ratings.stars.astype(np.float64), votes.corrected)):
            np.add.at(self.totals[:, measure], ratings.books, sign * values)

    @property
    def counts(self) -> Floats:
        return self.cells[..., 0]
