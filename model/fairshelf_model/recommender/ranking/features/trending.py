"""The feature of how much a candidate is being read now, counting the reads since training."""

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request


def _compute(request: Request, candidates: Candidates) -> Floats:
    scores, books = request.recent.scores, candidates.books
    counted = books < len(scores)
    if len(request.withheld):
        counted &= ~request.withheld[books]
    row = np.zeros((1, len(books)), np.float32)
    row[0, counted] = scores[books[counted]]
    return row


GROUP = FeatureGroup([Feature("trending", long_tailed=True, initial_weight=0.2)], _compute, needs_dates=True)
