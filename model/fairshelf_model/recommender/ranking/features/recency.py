"""Features of how long the reader has been away, and of how near a candidate is to their latest books."""

import math

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.kernels import kernel
from fairshelf_model.library import DAY
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.recency import by_rank
from fairshelf_model.recommender.request import Candidates, Request

_FEATURES = (
    # The logarithm of the days since the reader's latest book, which is alike for every candidate.
    Feature("days_away"),
    # The mean cosine of the embeddings, with the history weighted evenly and by rank.
    Feature("cosine_even"),
    Feature("cosine_latest"),
)


def _compute(request: Request, candidates: Candidates) -> Floats:
    # An undated history, whose time away is NaN, counts as the present one.
    away = request.recent.now - request.liked.times[0]
    return _rows(math.log1p(away / DAY) if away > 0 else 0.0, request.embedded.times, candidates.cosines)


@kernel()
def _rows(days_away: float, times: Floats, cosines: Floats) -> Floats:
    rows, weights = np.zeros((3, cosines.shape[1]), np.float32), by_rank(times)
    for place in range(cosines.shape[1]):
        rows[0, place] = days_away
    total = weights.sum()
    for own, weight in enumerate(weights):
        even, latest = np.float32(1 / len(weights)), weight / total
        for place in range(cosines.shape[1]):
            rows[1, place] += even * cosines[own, place]
            rows[2, place] += latest * cosines[own, place]
    return rows


GROUP = FeatureGroup(_FEATURES, _compute, needs_dates=True)
