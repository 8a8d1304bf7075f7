"""Estimates each reader's bias and noise from their ratings, and turns those ratings into votes.

A rating is the book's quality, plus the reader's bias, plus noise with the reader's own spread.
Everything here takes many readers at once, and depends only on their ratings and a frozen model.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.constants import VoteConstants
from fairshelf_model.kernels import kernel
from fairshelf_model.library import Ratings
from fairshelf_model.ratings.heads import Perceptron, PriorHead, prior_of, reader_inputs


class Raters(NamedTuple):
    """The estimates for each reader, in order."""

    counts: Ints
    bias: Floats
    bias_variance: Floats
    noise_variance: Floats


class Votes(NamedTuple):
    """The debiased ratings and their precisions, with one entry for each rating."""

    corrected: Floats
    """The rating less the bias that the reader's other ratings show."""
    precision: Floats
    record: Ints
    """How many ratings its reader has given."""


@dataclass(frozen=True)
class RaterModel:
    book_features: Floats
    """The book features, quality first, with shape (books + 1, features).

    The last row is for any book added after training.
    """
    noise_variance: float
    bias_prior: PriorHead
    constants: VoteConstants = field(default_factory=VoteConstants)

    def features_of(self, books: Ints) -> Floats:
        return _features_of(books, self.book_features)

    def judge(self, ratings: Ratings) -> tuple[Raters, Votes]:
        """Returns each reader's estimates and each rating's vote."""
        counts = group_by_reader(ratings)[1]
        raters, (corrected, precision) = _estimate(ratings.books, ratings.stars, counts, *self._weights)
        return Raters(counts, *raters), Votes(corrected, precision, np.repeat(counts, counts))

    def judge_one(self, history: Ratings) -> tuple[int, float, float, float]:
        """Returns the fields of `Raters` for one reader. The count is zero if all the stars are NaN."""
        return _estimate_one(history.books, history.stars, *self._weights)

    @property
    def _weights(self) -> tuple[Floats, Perceptron, float, VoteConstants]:
        return self.book_features, self.bias_prior.network, self.noise_variance, self.constants


@kernel()
def _estimate_one(
    books: Ints, stars: Floats, book_features: Floats, network: Perceptron, usual_noise: float, constants: VoteConstants
) -> tuple[int, float, float, float]:
    rated, given, counts = np.empty_like(books), np.empty_like(stars), np.zeros(1, np.int64)
    for place in range(len(books)):
        rated[counts[0]], given[counts[0]] = books[place], stars[place]
        counts[0] += not np.isnan(stars[place])
    if not counts[0]:
        return 0, 0.0, 0.0, 0.0
    raters, _ = _estimate(
        rated[: counts[0]], given[: counts[0]], counts, book_features, network, usual_noise, constants
    )
    return counts[0], raters[0, 0], raters[1, 0], raters[2, 0]


@kernel()
def _estimate(
    books: Ints,
    stars: Floats,
    counts: Ints,
    book_features: Floats,
    network: Perceptron,
    usual_noise: float,
    constants: VoteConstants,
) -> tuple[Floats, Floats]:
    """Returns two arrays, with a row for each field of `Raters` except `counts` and of `Votes` except `record`."""
    features = _features_of(books, book_features)
    spread_prior, most_precision, half_trust = constants
    priors, prior_variances = prior_of(reader_inputs(features, counts), network)
    raters, votes, start = np.empty((3, len(counts))), np.empty((2, len(stars))), 0
    for reader, count in enumerate(counts):
        total = squares = 0.0
        for rating in range(start, start + count):
            gap = stars[rating] - features[rating, 0]
            total, squares = total + gap, squares + gap * gap
        noise = (squares - total**2 / count + spread_prior * usual_noise) / (count - 1 + spread_prior)
        counted_noise = max(noise, usual_noise / most_precision)

        prior, prior_variance = priors[reader], prior_variances[reader]
        prior_ratings = counted_noise / prior_variance
        total_with_prior, weight = total + prior_ratings * prior, count + prior_ratings
        raters[0, reader] = total_with_prior / weight
        raters[1, reader], raters[2, reader] = noise / (count + noise / prior_variance), noise

        trust = count / (count + half_trust)
        for rating in range(start, start + count):
            votes[0, rating] = stars[rating] - (total_with_prior - stars[rating] + features[rating, 0]) / (weight - 1)
            votes[1, rating] = trust / (counted_noise * (1 + 1 / (weight - 1)))
        start += count
    return raters, votes


@kernel()
def _features_of(books: Ints, book_features: Floats) -> Floats:
    features = np.empty((len(books), book_features.shape[1]))
    for rating, book in enumerate(books):
        for feature in range(features.shape[1]):
            features[rating, feature] = book_features[min(book, len(book_features) - 1), feature]
    return features


def group_by_reader(ratings: Ratings) -> tuple[Ints, Ints]:
    """Numbers the readers from zero, and returns each rating's reader number and each reader's count."""
    owners = np.cumsum(np.diff(ratings.readers, prepend=-1) != 0) - 1
    return owners, np.bincount(owners)
