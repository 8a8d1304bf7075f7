"""Fits each book's prior: its expected quality before its own ratings are counted (eq. 6)."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Mask, rank_within, sum_by
from fairshelf_model.library import KnowledgeGraph, Ratings
from fairshelf_model.ratings.book_scores import Scores
from fairshelf_model.ratings.head_training import fit_prior, true_variance
from fairshelf_model.ratings.raters import Votes, group_by_reader
from fairshelf_model.ratings.trait_prior import fit_trait_prior
from fairshelf_model.ratings.vote_sums import VoteSums

_DAMPING_RATERS = 5
_TRAIT_INPUTS = 3
_BIAS_VARIANCE = 0.2
_LEARNED_SHARE_OF_TASTE = 0.1
"""The assumed share of taste variance that the factors capture. It is small, as readers have few ratings."""
_MOST_KEPT_VARIANCE = 0.016


class BookPrior(NamedTuple):
    quality: Floats
    variance: Floats
    features: Floats
    """The book features that the bias prior pools over a reader's books."""


def fit_book_prior(
    ratings: Ratings,
    traits: KnowledgeGraph,
    votes: Votes,
    scores: Scores,
    mean: float,
    convolution: bool,
    random: np.random.Generator,
) -> BookPrior:
    """Predicts quality from each book's traits, and corrects that with a network that sees who rated the book.

    The multipliers on the network's inputs only bring each near a standard deviation of one.
    """
    by_traits = fit_trait_prior(traits, scores.vote_mean - mean, scores.vote_precision, random)
    sizes = np.bincount(ratings.books, minlength=traits.book_count)
    rated = sizes > 0
    log_count = (np.log1p(sizes) - np.log1p(sizes[rated]).mean()) / 2

    of_other_books = partial(_of_other_books, ratings)
    messages = [
        3 * (ratings.stars - votes.corrected),
        np.log(votes.record),
        5 * of_other_books(scores.quality - mean - by_traits.shift),
        5 * of_other_books(by_traits.shift),
    ]

    def inputs(visible: Mask) -> Floats:
        columns = [3 * by_traits.shift, 20 * by_traits.unknown, 20 * by_traits.known]
        if convolution:
            degrees = sum_by(ratings.books, visible, len(sizes)) + _DAMPING_RATERS
            columns += [log_count, _DAMPING_RATERS / degrees]
            columns += [
                sum_by(ratings.books, visible * (sent - sent.mean()), len(sizes)) / degrees for sent in messages
            ]
        return np.column_stack(columns)

    # A prior matters where raters are few, but can be checked only where they are many. So the network sees a random
    # few of each book's raters, and its target is the mean vote of them all.
    visible = (
        rank_within(ratings.books, random.random(len(ratings))) < (sizes ** random.random(len(sizes)))[ratings.books]
    )
    residuals = scores.vote_mean - mean - by_traits.shift
    variance = true_variance(residuals, scores.vote_precision, by_traits.own_variance)
    noise, thinned, whole = (
        1 / scores.vote_precision[rated],
        inputs(visible)[rated],
        inputs(np.ones(len(ratings), bool)),
    )
    head = fit_prior(thinned, residuals[rated], noise, variance, random)
    shift, _ = head(whole)
    # The spread is learned from the traits alone: little-rated books are too noisy to show their own.
    spread_head = fit_prior(thinned[:, :_TRAIT_INPUTS], residuals[rated] - head(thinned)[0], noise, variance, random)
    _, variances = spread_head(whole[:, :_TRAIT_INPUTS])
    # The network saw no unrated book, so those keep what their traits say.
    return BookPrior(
        quality=np.clip(mean + by_traits.shift + shift * rated, 1, 5),
        variance=variances,
        features=np.column_stack([3 * by_traits.shift, log_count]),
    )


def natural_audience(
    ratings: Ratings, traits: KnowledgeGraph, vote_sums: VoteSums, taste_variance: float, random: np.random.Generator
) -> Floats:
    """Returns the part of its raters' apparent bias that each book's score keeps.

    Readers who keep to one genre or author and rate it highly look generous, when they may simply
    like it: only outsiders say otherwise, and they have tastes too. So the bias that a book's traits
    and neighbours predict is kept, as far as the taste measured in this library could account for it, and no further.
    """
    counts = vote_sums.counts.sum((1, 2))
    if taste_variance <= 0:
        return np.zeros(len(counts))
    bias = (vote_sums.totals[:, 0] - vote_sums.totals[:, 1]) / np.maximum(counts, 1)
    precision = counts / _BIAS_VARIANCE
    weights = counts / (counts + _DAMPING_RATERS)
    bias -= np.average(bias, weights=weights)
    expected = fit_trait_prior(traits, bias, precision, random).shift
    residuals = weights * (bias - expected)
    nearby = sum_by(ratings.books, _of_other_books(ratings, residuals), len(counts)) / (counts + _DAMPING_RATERS)
    expected += nearby * max(nearby @ residuals / (nearby @ (weights * nearby) + 1e-9), 0)
    taste_variance = min(taste_variance / _LEARNED_SHARE_OF_TASTE, _MOST_KEPT_VARIANCE)
    share = min(taste_variance / max(float(np.average(expected**2, weights=weights)), 1e-9), 1)
    limit = 3 * taste_variance**0.5
    kept: Floats = np.clip(share * expected, -limit, limit)
    return kept


def _of_other_books(ratings: Ratings, values: Floats) -> Floats:
    """Returns, for each rating, the mean of `values` over its rater's other books.

    The rated book is left out, or it would receive its own value.
    """
    owners, counts = group_by_reader(ratings)
    own = values[ratings.books]
    return (sum_by(owners, own, len(counts))[owners] - own) / (counts[owners] + 1)
