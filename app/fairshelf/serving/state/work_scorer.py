"""Scores the current works with a model that was trained before some of them were merged or split."""

from functools import cached_property

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.library import MostRead
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.privacy import PrivateScorer
from fairshelf_model.recommender.scorer import Ranking


class WorkScorer:
    """Wraps a scorer, translating between the catalogue's works and the model's rows.

    The model knows a work by the row of its lead edition at training time. What that row learned belongs to the work's
    most-read edition, and follows that edition into whichever work holds it now. A work that holds several such rows is
    scored by the most popular one.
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
        self, history: WeightedHistory, allowed: Mask, count: int, favoured: Mask | None, is_named: bool
    ) -> Ranking:
        if not len(self._moved):
            return self._scorer.recommend(history, allowed, count, favoured, is_named)
        history = history._replace(books=self._row_of[history.books])
        favoured = None if favoured is None else self._by_row(favoured)
        ranking = self._scorer.recommend(history, self._by_row(allowed), count, favoured, is_named)
        return Ranking(self.work_of_row[ranking.books], ranking.scores)

    def read_together(self, own: Ints, works: Ints, least_readers: float) -> Ints:
        """Returns, for each work, the work in `own` most often read with it, or -1 if too few people read both."""
        rows = self._scorer.full.read_together(self._row_of[own], self._row_of[works], least_readers)
        return np.where(rows < 0, -1, self.work_of_row[rows])

    def read_after(self, own: Ints, works: Ints, least_readers: float) -> Ints:
        """Returns the work in `own` that each of `works` most often follows, or -1 if too few people read them so."""
        rows = self._scorer.full.read_after(self._row_of[own], self._row_of[works], least_readers)
        return np.where(rows < 0, -1, self.work_of_row[rows])

    def _by_row(self, works: Mask) -> Mask:
        rows = works.copy()
        rows[self._row_of[self._moved]] = works[self._moved]
        return rows
