"""What a reader's own ratings say about them, and so how to read each of those ratings.

A rating is the book's quality, plus the reader's bias, plus noise with the reader's own spread.
Everything here takes many readers at once, and depends only on their ratings and a frozen model.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints, sum_by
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
        return self.book_features[np.minimum(books, len(self.book_features) - 1)]

    def judge(self, ratings: Ratings) -> tuple[Raters, Votes]:
        owners, counts = group_by_reader(ratings)
        features = self.features_of(ratings.books)
        gaps = ratings.stars - features[:, 0]
        prior, prior_variance = self.bias_prior(reader_inputs(features, owners, counts))
        totals = sum_by(owners, gaps, len(counts))

        scatter = sum_by(owners, gaps * gaps, len(counts)) - totals**2 / counts
        noise = (scatter + _SPREAD_PRIOR_RATINGS * self.noise_variance) / (counts - 1 + _SPREAD_PRIOR_RATINGS)
        counted_noise = np.maximum(noise, self.noise_variance / _MOST_PRECISION)

        prior_ratings = counted_noise / prior_variance
        evidence, weight = totals + prior_ratings * prior, counts + prior_ratings
        raters = Raters(counts, evidence / weight, noise / (counts + noise / prior_variance), noise)

        trust = counts / (counts + _RATINGS_TO_HALF_TRUST)
        precision = trust / (counted_noise * (1 + 1 / (weight - 1)))
        corrected = ratings.stars - (evidence[owners] - gaps) / (weight - 1)[owners]
        return raters, Votes(corrected, precision[owners], counts[owners])


def group_by_reader(ratings: Ratings) -> tuple[Ints, Ints]:
    """Numbers the readers from zero: each rating's owner, and each owner's count."""
    owners = np.cumsum(np.diff(ratings.readers, prepend=-1) != 0) - 1
    return owners, np.bincount(owners)
