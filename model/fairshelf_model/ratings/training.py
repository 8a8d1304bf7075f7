"""Fits the rating model: closed-form passes between readers and books, around learned priors."""

from dataclasses import dataclass, replace

import numpy as np

from fairshelf_model.arrays import sum_by
from fairshelf_model.config import RatingConfig
from fairshelf_model.library import KnowledgeGraph, Progress, Ratings
from fairshelf_model.ratings.book_prior import fit_book_prior, natural_audience
from fairshelf_model.ratings.book_scores import BookScoreModel, Scores, fit_star_shares
from fairshelf_model.ratings.estimator import Estimator
from fairshelf_model.ratings.head_training import fit_prior, fit_taste, true_variance
from fairshelf_model.ratings.heads import READER_INPUTS, PriorHead, reader_inputs
from fairshelf_model.ratings.raters import RaterModel, Raters, Votes, group_by_reader
from fairshelf_model.ratings.summary import summarise
from fairshelf_model.ratings.trait_prior import USUAL_QUALITY_VARIANCE
from fairshelf_model.ratings.vote_sums import VoteSums
from fairshelf_model.report import RatingReport

# These are the starting values. A library's own data outweighs each after a few ratings.
_USUAL_MEAN = 3.8
_USUAL_NOISE_VARIANCE = 0.65
_USUAL_BIAS_VARIANCE = 0.18
_PRIOR_COUNT = 5
_CO_RATER_DAMPING = 20
_MOST_PASSES = 25
_TOLERANCE = 0.001


@dataclass
class _Fit:
    """The rater model and the book model while they are being fitted to the ratings."""

    ratings: Ratings
    raters: RaterModel
    books: BookScoreModel
    mean: float

    def count(self) -> tuple[Raters, Votes, VoteSums, Scores]:
        raters, votes = self.raters.judge(self.ratings)
        book_count = len(self.books.prior) - 1
        vote_sums = VoteSums.empty(book_count)
        vote_sums.add(self.ratings, votes)
        return raters, votes, vote_sums, self.books.score(np.arange(book_count), vote_sums)

    def converge(self, learn_spreads: bool) -> tuple[Raters, Votes, VoteSums, Scores]:
        """Alternates between estimating readers and books until the scores converge."""
        for _ in range(_MOST_PASSES):
            raters, _, vote_sums, scores = self.count()
            quality = self.raters.book_features[:-1, 0]
            # Eq. 8 is blind to a shift of every bias against every quality; centring fixes it.
            centred = scores.quality + raters.bias @ raters.counts / (len(self.ratings) + _PRIOR_COUNT)
            moved = np.abs(centred - quality)[self.ratings.books].sum() / max(len(self.ratings), 1)
            quality[:] = centred
            self.books = replace(self.books, star_shares=fit_star_shares(vote_sums, scores.quality))
            if learn_spreads:
                self._learn_spreads(raters, scores)
            if moved < _TOLERANCE:
                break
        return self.count()

    def _learn_spreads(self, raters: Raters, scores: Scores) -> None:
        owners, counts = group_by_reader(self.ratings)
        gaps = self.ratings.stars - scores.quality[self.ratings.books]
        means = sum_by(owners, gaps, len(counts)) / counts
        # Each book's score has fitted a little of its own votes' noise.
        fitted = (scores.variance * scores.vote_precision).sum() * (1 - len(counts) / max(len(gaps), 1))
        freedom = max(len(gaps) - len(counts) - fitted, 0)
        scatter = np.square(gaps - means[owners]).sum()
        noise = float((scatter + _PRIOR_COUNT * _USUAL_NOISE_VARIANCE) / (freedom + _PRIOR_COUNT))
        bias_variance = true_variance(means, counts / noise, _USUAL_BIAS_VARIANCE)
        self.raters = replace(
            self.raters, noise_variance=noise, bias_prior=PriorHead.constant(READER_INPUTS, bias_variance)
        )
        self.books.prior_variance[:] = true_variance(
            scores.vote_mean - self.mean, scores.vote_precision, USUAL_QUALITY_VARIANCE
        )


def train_ratings(
    ratings: Ratings, traits: KnowledgeGraph, config: RatingConfig, random: np.random.Generator, progress: Progress
) -> tuple[Estimator, RatingReport]:
    progress("Reader bias and book quality", 0)
    fit = _first_guess(ratings, traits.book_count)
    raters, votes, vote_sums, scores = fit.converge(learn_spreads=True)
    owners, counts = group_by_reader(ratings)
    if len(ratings):
        progress("Priors from the catalogue and the rating graph", 0.25)
        _learn_book_prior(fit, traits, votes, scores, config, random)
        _learn_bias_prior(fit, raters, scores, config, random)
        raters, votes, vote_sums, scores = fit.converge(learn_spreads=False)

    progress("Taste factors", 0.6)
    residuals = votes.corrected - scores.quality[ratings.books]
    taste, plain_error, taste_error = fit_taste(owners, ratings.books, residuals, traits, config, random)
    if plain_error and taste_error:
        fit.books.audience[:-1] = natural_audience(ratings, traits, vote_sums, plain_error**2 - taste_error**2, random)
    summaries = summarise(fit.books, np.arange(traits.book_count), vote_sums)
    report = RatingReport(
        ratings=len(ratings),
        mean=fit.mean,
        rating_spread=fit.raters.noise_variance**0.5,
        bias_spread=((np.sum(raters.bias**2 + raters.bias_variance) + _USUAL_BIAS_VARIANCE) / (len(counts) + 1)) ** 0.5,
        quality_spread=fit.books.prior_variance.mean() ** 0.5,
        rmse_without_taste=plain_error,
        rmse_with_taste=taste_error,
    )
    return Estimator(fit.mean, report.bias_spread, fit.raters, fit.books, taste, ratings, vote_sums, summaries), report


def _first_guess(ratings: Ratings, book_count: int) -> _Fit:
    # The mean of books, not of ratings, which the best-loved books would dominate.
    counts = np.bincount(ratings.books, minlength=book_count)
    weights = 1 / (counts[ratings.books] + _PRIOR_COUNT)
    mean = float((ratings.stars @ weights + _USUAL_MEAN) / (weights.sum() + 1))
    features = np.zeros((book_count + 1, READER_INPUTS - 1))
    features[:, 0] = mean
    raters = RaterModel(features, _USUAL_NOISE_VARIANCE, PriorHead.constant(READER_INPUTS, _USUAL_BIAS_VARIANCE))
    prior = np.full(book_count + 1, mean)
    books = BookScoreModel(
        prior,
        np.full_like(prior, USUAL_QUALITY_VARIANCE),
        np.zeros_like(prior),
        fit_star_shares(VoteSums.empty(0), np.empty(0)),
    )
    return _Fit(ratings, raters, books, mean)


def _learn_book_prior(
    fit: _Fit, traits: KnowledgeGraph, votes: Votes, scores: Scores, config: RatingConfig, random: np.random.Generator
) -> None:
    ratings = fit.ratings
    prior = fit_book_prior(ratings, traits, votes, scores, fit.mean, config.convolution, random)
    fit.books.prior[:-1], fit.books.prior_variance[:-1] = prior.quality, prior.variance
    if config.convolution:
        fit.raters.book_features[:-1, 1:-1] = prior.features


def _learn_bias_prior(
    fit: _Fit, raters: Raters, scores: Scores, config: RatingConfig, random: np.random.Generator
) -> None:
    ratings, features = fit.ratings, fit.raters.book_features
    owners, counts = group_by_reader(ratings)
    seen = features[ratings.books]
    if config.convolution:
        # A reader who rates the same books as harsh raters is probably harsh too.
        sizes = np.bincount(ratings.books, minlength=len(features)) + _CO_RATER_DAMPING
        totals = 3 * sum_by(ratings.books, raters.bias[owners], len(features))
        features[:, -1] = totals / sizes
        seen[:, -1] = (totals[ratings.books] - 3 * raters.bias[owners]) / (sizes[ratings.books] - 1)
    gaps = sum_by(owners, ratings.stars - scores.quality[ratings.books], len(counts)) / counts
    noise = fit.raters.noise_variance / counts
    variance = true_variance(gaps, 1 / noise, _USUAL_BIAS_VARIANCE)
    fit.raters = replace(fit.raters, bias_prior=fit_prior(reader_inputs(seen, counts), gaps, noise, variance, random))
