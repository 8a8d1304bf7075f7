"""Scores today's works with a model that was trained before some of them were merged or split."""

from functools import cached_property

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.library import MostRead
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.privacy import PrivateScorer
from fairshelf_model.recommender.scorer import Ranking


class WorkScorer:
    """The model knows a work by the row of the edition that led it at training.

    What was learned there belongs to the edition that was read most, and goes with it to whichever work holds it now.
    A work that holds several such rows is scored by the most popular.
    """

    def __init__(self, scorer: PrivateScorer, work_of: Ints, most_read: MostRead) -> None:
        self._scorer, popularity = scorer, scorer.full.recommender.popularity
        rows = np.arange(len(work_of), dtype=np.int32)
        rows[most_read.works], rows[most_read.editions] = most_read.editions, most_read.works
        self.work_of_row: Ints = work_of[rows]
        for edition in np.flatnonzero(work_of != np.arange(len(work_of))).tolist():
            if popularity[rows[edition]] > popularity[rows[work := work_of[edition]]]:
                rows[work], rows[edition] = rows[edition], rows[work]
        self._row_of, self._moved = rows, np.flatnonzero(rows != np.arange(len(rows)))

    @cached_property
    def popularity(self) -> Floats:
        return self._scorer.full.recommender.popularity[self._row_of]

    @cached_property
    def log_popularity(self) -> Floats:
        return np.log1p(self.popularity)

    def recommend(
        self, weighted_history: WeightedHistory, allowed: Mask, count: int, favoured: Mask | None, is_named: bool
    ) -> Ranking:
        if not len(self._moved):
            return self._scorer.recommend(weighted_history, allowed, count, favoured, is_named)
        weighted_history, favoured = (
            weighted_history._replace(books=self._row_of[weighted_history.books]),
            None if favoured is None else self._by_row(favoured),
        )
        ranking = self._scorer.recommend(weighted_history, self._by_row(allowed), count, favoured, is_named)
        return Ranking(self.work_of_row[ranking.books], ranking.scores)

    def read_together(self, own: Ints, works: Ints, least_readers: float) -> Ints:
        """For each work, the one of `own` that it is most read with, if enough people read both, or -1."""
        rows = self._scorer.full.read_together(self._row_of[own], self._row_of[works], least_readers)
        return np.where(rows < 0, -1, self.work_of_row[rows])

    def _by_row(self, works: Mask) -> Mask:
        rows = works.copy()
        rows[self._row_of[self._moved]] = works[self._moved]
        return rows
