"""What a reader's own ratings say about them, and so how to read each of those ratings.

A rating is the book's quality, plus the reader's bias, plus noise with the reader's own spread.
Everything here takes many readers at once, and depends only on their ratings and a frozen model.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.library import Ratings
from fairshelf_model.ratings.heads import PriorHead, reader_inputs

_SPREAD_PRIOR_RATINGS = 20
_MOST_PRECISION = 1.4
"""However steady a reader seems, they count for at most this many ordinary ones."""
_RATINGS_TO_HALF_TRUST = 0.25


class Raters(NamedTuple):
    """One entry for each reader, in order."""

    counts: Ints
    bias: Floats
    bias_variance: Floats
    noise_variance: Floats


class Votes(NamedTuple):
    """One entry for each rating."""

    corrected: Floats
    """The rating less the bias that the reader's other ratings show."""
    precision: Floats
    record: Ints
    """How many ratings its reader has given."""


@dataclass(frozen=True)
class RaterModel:
    book_features: Floats
    """(books + 1, features), quality first. The last row stands for any book added since."""
    noise_variance: float
    bias_prior: PriorHead

    def features_of(self, books: Ints) -> Floats:
        return self.book_features.take(books, 0, mode="clip")

    def judge(self, ratings: Ratings) -> tuple[Raters, Votes]:
        counts = group_by_reader(ratings)[1]
        raters, (corrected, precision) = self.weigh(ratings.books, ratings.stars, counts)
        return Raters(counts, *raters), Votes(corrected, precision, np.repeat(counts, counts))

    def weigh(self, books: Ints, stars: Floats, counts: Ints) -> tuple[Floats, Floats]:
        """The fields of `Raters` but the counts, and of `Votes` but the records, each as a row."""
        features = self.features_of(books)
        priors = self.bias_prior.network(reader_inputs(features, counts))
        return _weigh(stars, features, counts, priors, self.noise_variance)


@njit(cache=True)
def _weigh(stars: Floats, features: Floats, counts: Ints, priors: Floats, usual_noise: float) -> tuple[Floats, Floats]:
    raters, votes, start = np.empty((3, len(counts))), np.empty((2, len(stars))), 0
    for reader, count in enumerate(counts):
        total = squares = 0.0
        for rating in range(start, start + count):
            gap = stars[rating] - features[rating, 0]
            total, squares = total + gap, squares + gap * gap
        noise = (squares - total**2 / count + _SPREAD_PRIOR_RATINGS * usual_noise) / (count - 1 + _SPREAD_PRIOR_RATINGS)
        counted_noise = max(noise, usual_noise / _MOST_PRECISION)

        prior, prior_variance = priors[reader, 0], np.exp(priors[reader, 1])
        prior_ratings = counted_noise / prior_variance
        evidence, weight = total + prior_ratings * prior, count + prior_ratings
        raters[0, reader] = evidence / weight
        raters[1, reader], raters[2, reader] = noise / (count + noise / prior_variance), noise

        trust = count / (count + _RATINGS_TO_HALF_TRUST)
        for rating in range(start, start + count):
            votes[0, rating] = stars[rating] - (evidence - stars[rating] + features[rating, 0]) / (weight - 1)
            votes[1, rating] = trust / (counted_noise * (1 + 1 / (weight - 1)))
        start += count
    return raters, votes


def group_by_reader(ratings: Ratings) -> tuple[Ints, Ints]:
    """Numbers the readers from zero: each rating's owner, and each owner's count."""
    owners = np.cumsum(np.diff(ratings.readers, prepend=-1) != 0) - 1
    return owners, np.bincount(owners)
