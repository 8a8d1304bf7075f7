"""The summary of each book's ratings: one record with everything that an API response needs."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from fairshelf_model.arrays import Ints
from fairshelf_model.ratings.book_scores import BookScoreModel
from fairshelf_model.ratings.vote_sums import STARS, VoteSums

Summaries = NDArray[np.void]

INTERVAL_DEVIATIONS = NormalDist().inv_cdf(0.95)
_RECORD = np.dtype(
    [
        ("count", "i4"),
        ("histogram", "i4", STARS),
        ("discounted", "f4", STARS),
        *(
            (name, "f4")
            for name in ("raw_mean", "corrected_mean", "vote_mean", "level", "prior", "quality", "low", "high")
        ),
    ]
)


def summarise(model: BookScoreModel, books: Ints, vote_sums: VoteSums) -> Summaries:
    """Returns the books' summaries.

    The fields lead from `raw_mean` to the score: `corrected_mean` removes bias, `vote_mean` weights the votes, and
    `quality` adds the prior.

    `level` is the score without its natural audience. Readers' biases are measured against it.
    """
    scores = model.score(books, vote_sums)
    summaries = np.empty(len(books), _RECORD)
    summaries["histogram"] = vote_sums.counts.sum(1)
    summaries["count"] = summaries["histogram"].sum(1)
    summaries["discounted"] = scores.discounted
    rows = np.minimum(books, len(model.prior) - 1)
    audience = model.audience[rows]
    raw_mean, corrected_mean = vote_sums.totals.T / np.maximum(summaries["count"], 1)
    summaries["raw_mean"] = raw_mean
    summaries["corrected_mean"] = corrected_mean + audience
    summaries["vote_mean"] = scores.vote_mean + audience
    summaries["level"] = scores.quality
    margin = INTERVAL_DEVIATIONS * np.sqrt(scores.variance + model.constants.misfit_variance)
    for name, values in (
        ("prior", model.prior[rows]),
        ("quality", scores.quality),
        ("low", scores.quality - margin),
        ("high", scores.quality + margin),
    ):
        summaries[name] = np.clip(values + audience, 1, 5)
    return summaries
