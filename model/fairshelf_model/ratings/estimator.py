"""A trained rating model, with the votes that it counted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.library import Ratings
from fairshelf_model.ratings.book_scores import BookScoreModel
from fairshelf_model.ratings.heads import TasteHead
from fairshelf_model.ratings.raters import RaterModel
from fairshelf_model.ratings.summary import INTERVAL_DEVIATIONS, Summaries
from fairshelf_model.ratings.vote_sums import VoteSums


class ReaderEstimate(NamedTuple):
    ratings: int
    bias: float
    low: float
    high: float
    noise: float
    """The standard deviation of a rating around the book's quality plus this bias."""


@dataclass(frozen=True)
class Estimator:
    mean: float
    bias_spread: float
    raters: RaterModel
    books: BookScoreModel
    taste: TasteHead | None
    counted: Ratings
    """The ratings in the vote sums, kept so that one which changes later can be subtracted."""
    vote_sums: VoteSums
    summaries: Summaries

    def reader(self, ratings: Ratings) -> ReaderEstimate:
        """Estimates one reader's bias and noise from their history, which may hold no rating."""
        count, bias, bias_variance, noise_variance = self.raters.judge_one(ratings)
        if not count:
            bias_variance, noise_variance = self.bias_spread**2, self.raters.noise_variance
        margin = INTERVAL_DEVIATIONS * bias_variance**0.5
        return ReaderEstimate(count, bias, bias - margin, bias + margin, noise_variance**0.5)

    def predict(self, ratings: Ratings, books: Ints, levels: Floats) -> Floats:
        """Predicts one reader's ratings of `books`. `levels` holds the `level` of each book's live summary."""
        expected = levels + self.reader(ratings).bias
        if self.taste and len(ratings):
            residuals = self.raters.judge(ratings)[1].corrected - self.raters.features_of(ratings.books)[:, 0]
            expected += self.taste(ratings.books, residuals - residuals.sum() / (len(ratings) + 1), books)
        predicted: Floats = np.clip(expected, 1, 5)
        return predicted
