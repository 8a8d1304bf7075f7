"""A trained rating model, with the votes that it counted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.library import Ratings
from fairshelf_model.ratings.books import BookModel
from fairshelf_model.ratings.heads import TasteHead
from fairshelf_model.ratings.raters import RaterModel
from fairshelf_model.ratings.summary import INTERVAL_DEVIATIONS, Summaries
from fairshelf_model.ratings.tally import Tally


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
    books: BookModel
    taste: TasteHead | None
    counted: Ratings
    """The ratings in the tally, so that one which changes later can be taken out again."""
    tally: Tally
    summaries: Summaries

    def reader(self, ratings: Ratings) -> ReaderEstimate:
        """From one reader's ratings, of which there may be none."""
        if not len(ratings):
            reach = INTERVAL_DEVIATIONS * self.bias_spread
            return ReaderEstimate(0, 0.0, -reach, reach, self.raters.noise_variance**0.5)
        raters, _ = self.raters.weigh(ratings.books, ratings.stars, np.array([len(ratings)]))
        bias, bias_variance, noise_variance = raters.ravel().tolist()
        reach = INTERVAL_DEVIATIONS * bias_variance**0.5
        return ReaderEstimate(len(ratings), bias, bias - reach, bias + reach, noise_variance**0.5)

    def predict(self, ratings: Ratings, books: Ints, levels: Floats) -> Floats:
        """The ratings that one reader would probably give; `levels` are those books' live ones."""
        expected = levels + self.reader(ratings).bias
        if self.taste and len(ratings):
            surprises = self.raters.judge(ratings)[1].corrected - self.raters.features_of(ratings.books)[:, 0]
            expected += self.taste(ratings.books, surprises - surprises.sum() / (len(ratings) + 1), books)
        predicted: Floats = np.clip(expected, 1, 5)
        return predicted
