"""The interaction matrix that the recommender is trained on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Floats, Ints, Mask, offsets_of, sum_by
from fairshelf_model.library import Interactions
from fairshelf_model.recommender.feedback import WeightedHistory


@dataclass(frozen=True)
class InteractionMatrix:
    """The reader-book edges that have a positive feedback weight, ordered by reader and then by time."""

    readers: Ints
    books: Ints
    weights: Floats
    times: Floats
    shape: tuple[int, int]

    @classmethod
    def of(cls, interactions: Interactions, weights: Floats, shape: tuple[int, int]) -> Self:
        return cls(interactions.readers, interactions.books, weights, interactions.times, shape)[weights > 0]

    def __len__(self) -> int:
        return len(self.books)

    def __getitem__(self, edges: Mask | Ints) -> Self:
        return type(self)(self.readers[edges], self.books[edges], self.weights[edges], self.times[edges], self.shape)

    @cached_property
    def reader_sizes(self) -> Ints:
        return np.bincount(self.readers, minlength=self.shape[0])

    @cached_property
    def offsets(self) -> Ints:
        return offsets_of(self.reader_sizes)

    @cached_property
    def places(self) -> Ints:
        """Each edge's position in its reader's history, from zero."""
        places: Ints = np.arange(len(self)) - self.offsets[self.readers]
        return places

    @cached_property
    def book_sizes(self) -> Ints:
        return np.bincount(self.books, minlength=self.shape[1])

    @cached_property
    def popularity(self) -> Floats:
        return sum_by(self.books, self.weights, self.shape[1]).astype(np.float32)

    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.weights, (self.readers, self.books)), shape=self.shape)

    def of_reader(self, reader: int) -> WeightedHistory:
        return self.history(reader, self.offsets[reader], self.offsets[reader + 1])

    def history(self, reader: int, start: int, end: int) -> WeightedHistory:
        """Returns a run of one reader's edges."""
        return WeightedHistory(self.books[start:end], self.weights[start:end], reader, self.times[start:end])
