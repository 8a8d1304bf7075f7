"""Evaluates book scores against judges: very active raters whom the model never saw."""

import numpy as np
from scipy.stats import rankdata

from fairshelf_model.arrays import Floats, Ints, Mask, sum_by
from fairshelf_model.config import Frozen
from fairshelf_model.evaluation.metrics import bands
from fairshelf_model.library import Ratings

_LEAST_RECORD = 10
_LEAST_JUDGES = 5
_LEAST_BOOKS = 10
_VERDICT_PASSES = 20
_BAYESIAN_VOTES = 10
_COUNT_BANDS = (1, 3, 6, 11, 21, 51)


class ScoreQuality(Frozen):
    mse: float
    """The centred MSE. Judges may be harsher or kinder as a group, which says nothing about a book."""
    spearman: float
    rank_error: float
    """The mean distance between a book's two ranks, as a share of the list."""
    ndcg: float
    """The NDCG of the top tenth. A book's gain is its rank by the judges, scaled from 0 to 1."""


class CountBand(Frozen):
    ratings: str
    books: int
    methods: dict[str, ScoreQuality]


class RatingsResult(Frozen):
    judges: int
    books: int
    methods: dict[str, ScoreQuality]
    by_count: list[CountBand]


def score_quality(scores: Floats, truth: Floats) -> ScoreQuality:
    ranks, true_ranks = rankdata(scores) / len(scores), rankdata(truth) / len(truth)
    top = -(-len(scores) // 10)
    discounts = 1 / np.log2(np.arange(top) + 2)
    ideal = np.sort(true_ranks)[::-1][:top] @ discounts
    return ScoreQuality(
        mse=np.var(scores - truth),
        spearman=np.mean((ranks - ranks.mean()) * true_ranks) / max(ranks.std() * true_ranks.std(), 1e-12),
        rank_error=np.abs(ranks - true_ranks).mean(),
        ndcg=true_ranks[np.argsort(-scores, kind="stable")[:top]] @ discounts / ideal,
    )


def choose_judges(ratings: Ratings, random: np.random.Generator) -> Mask | None:
    """Marks the ratings of half of the most active quarter of raters. Returns None if they rate too few books."""
    if not len(ratings):
        return None
    records = np.bincount(ratings.readers)
    seasoned = records >= max(np.quantile(records[records > 0], 0.75), _LEAST_RECORD)
    held: Mask = (seasoned & (random.random(len(records)) < 0.5))[ratings.readers]
    return held if len(_judged_books(ratings[~held], ratings[held])) >= _LEAST_BOOKS else None


def evaluate_ratings(ours: Floats, known: Ratings, judged: Ratings) -> RatingsResult:
    books, count = _judged_books(known, judged), len(ours)
    truth = _verdicts(judged, count)[books]
    sizes, totals = np.bincount(known.books)[books], sum_by(known.books, known.stars, count)[books]
    methods = {
        "fairshelf": ours[books],
        "Bayesian average": (totals + _BAYESIAN_VOTES * known.stars.mean()) / (sizes + _BAYESIAN_VOTES),
        "raw mean": totals / sizes,
    }

    def measure(chosen: Mask | slice) -> dict[str, ScoreQuality]:
        return {name: score_quality(scores[chosen], truth[chosen]) for name, scores in methods.items()}

    return RatingsResult(
        judges=len(np.unique(judged.readers)),
        books=len(books),
        methods=measure(slice(None)),
        by_count=[
            CountBand(ratings=label, books=band.sum(), methods=measure(band))
            for label, band in bands(sizes, _COUNT_BANDS)
            if band.sum() >= _LEAST_BOOKS
        ],
    )


def _verdicts(judged: Ratings, book_count: int) -> Floats:
    """Returns the judges' mean rating of each book, less biases estimated from the judges' ratings alone."""
    sizes, records = np.maximum(np.bincount(judged.books, minlength=book_count), 1), np.bincount(judged.readers)
    bias = np.zeros(len(records))
    for _ in range(_VERDICT_PASSES):
        verdicts: Floats = sum_by(judged.books, judged.stars - bias[judged.readers], book_count) / sizes
        bias = sum_by(judged.readers, judged.stars - verdicts[judged.books], len(records)) / (records + 1)
    return verdicts


def _judged_books(known: Ratings, judged: Ratings) -> Ints:
    return np.intersect1d(np.flatnonzero(np.bincount(judged.books) >= _LEAST_JUDGES), known.books)
