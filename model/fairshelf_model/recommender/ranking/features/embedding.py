"""Features of a candidate's embedding similarity to the reader's books, and of the history as a whole."""

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request

_FEATURES = (
    # The cosines with single books, with the closest and the least read counting most.
    Feature("nearness", long_tailed=True),
    # The network's own score.
    Feature("embedding", initial_weight=2.0),
    # The logarithms of the history's size and of its books' mean popularity, which are alike for every candidate.
    Feature("history"),
    Feature("history_popularity"),
)


def _compute(request: Request, candidates: Candidates) -> Floats:
    own = request.embedded
    return _rows(own.books, own.weights, request.model.popularity, candidates.embedding_scores, candidates.cosines)


@kernel(fastmath=True)
def _rows(liked: Ints, weights: Floats, popularity: Floats, scores: Floats, cosines: Floats) -> Floats:
    rows, size, usual_popularity = np.zeros((4, len(scores)), np.float32), 0.0, 0.0
    for own in range(len(liked)):
        size += weights[own]
        usual_popularity += np.log1p(popularity[liked[own]]) / len(liked)
        weight = np.float32(weights[own] / np.sqrt(max(popularity[liked[own]], 1)))
        for place in range(len(scores)):
            rows[0, place] += weight * max(cosines[own, place], np.float32(0)) ** 4
    size = np.log1p(size)
    for place, score in enumerate(scores):
        rows[1, place], rows[2, place], rows[3, place] = score, size, usual_popularity
    return rows


GROUP = FeatureGroup(_FEATURES, _compute)
