"""Splits the training data into known and held-out edges, and turns the held-out ones into lists to predict."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from fairshelf_model.arrays import Ints, Mask
from fairshelf_model.evaluation import splits
from fairshelf_model.library import DAY, Loans
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.trending import NO_READS, RecentReads, replay_trending

_HELD_OUT_AT_RANDOM = 0.15
_HELD_OUT_IN_TIME = 0.25
_LEAST_HELD_OUT = 50
_NEXT_BOOKS = 10


class Case(NamedTuple):
    """A history, and the held-out books that a list for it should hold."""

    history: WeightedHistory
    wanted: WeightedHistory

    def unread(self, book_count: int) -> Mask:
        allowed = np.ones(book_count, bool)
        allowed[self.history.books] = False
        return allowed


@dataclass(frozen=True)
class Fold:
    edges: InteractionMatrix
    held: Mask
    loans: Loans | None = None
    """Every read in the library, if the fold is forward in time. Each case sees only those before its day."""

    @classmethod
    def at_random(cls, edges: InteractionMatrix, random: np.random.Generator) -> Self:
        held = splits.hold_out_at_random(edges.readers, _HELD_OUT_AT_RANDOM, random)
        return cls(edges, held & (held.sum() >= _LEAST_HELD_OUT))

    @classmethod
    def in_time(cls, edges: InteractionMatrix, loans: Loans) -> Self | None:
        """Holds out the latest days, or returns None if the dates are too few to learn from."""
        held = splits.hold_out_latest(edges.times, _HELD_OUT_IN_TIME)
        return cls(edges, held, loans) if splits.can_replay(edges.readers, edges.times, held) else None

    def another(self, random: np.random.Generator) -> Self | None:
        """Returns a new random fold, or the period before this one if there is enough of it."""
        return self.in_time(self.known, self.loans) if self.loans else self.at_random(self.edges, random)

    @cached_property
    def known(self) -> InteractionMatrix:
        return self.edges[~self.held]

    @cached_property
    def held_out(self) -> InteractionMatrix:
        """The edges to predict from the known ones alone. In time, they are only each known reader's next few."""
        held_out = self.edges[self.held]
        if not self.loans:
            return held_out
        return held_out[(held_out.places < _NEXT_BOOKS) & (self.known.reader_sizes[held_out.readers] > 0)]

    @cached_property
    def readers(self) -> Ints:
        """The readers who have a case, in a fixed random order."""
        readers = self.edges.readers[self._visits[0]] if self.loans else self.held_out.readers
        return np.random.default_rng(0).permutation(np.unique(readers))

    @property
    def case_count(self) -> int:
        return len(self._visits[0] if self.loans else self.readers)

    def cases(self, readers: Ints, most: int) -> list[Case]:
        """Returns up to `most` cases of these readers: one for each reader, or one for each visit, oldest first."""
        if not self.loans:
            return [Case(self.known.of_reader(reader), self.held_out.of_reader(reader)) for reader in readers[:most]]
        edges, (starts, ends) = self.edges, self._visits
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(edges.readers[starts], readers)))[:most]
        chosen = chosen[np.argsort(edges.times[starts[chosen]], kind="stable")]
        return [
            Case(edges.history(reader, edges.offsets[reader], start), edges.history(reader, start, end))
            for reader, start, end in zip(edges.readers[starts[chosen]], starts[chosen], ends[chosen], strict=True)
        ]

    def trending_at(self, cases: list[Case]) -> Iterator[RecentReads]:
        """Yields the trending scores as they stood at the start of each case's day."""
        if not self.loans:
            return repeat(NO_READS, len(cases))
        return replay_trending(self.loans, self.edges.shape[1], (case.wanted.times[0] // DAY * DAY for case in cases))

    @cached_property
    def _visits(self) -> tuple[Ints, Ints]:
        return splits.visits_in(self.edges.readers, self.edges.times, self.held)
