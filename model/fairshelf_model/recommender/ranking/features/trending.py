"""The feature of how much a candidate is being read now, counting the reads since training."""

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request


def _compute(request: Request, candidates: Candidates) -> Floats:
    return _row(request.recent.scores, candidates.books, request.withheld)


@kernel()
def _row(scores: Floats, books: Ints, withheld: Mask) -> Floats:
    row = np.zeros((1, len(books)), np.float32)
    for place, book in enumerate(books):
        if book < len(scores) and not (len(withheld) and withheld[book]):
            row[0, place] = scores[book]
    return row


GROUP = FeatureGroup([Feature("trending", long_tailed=True, initial_weight=0.2)], _compute, needs_dates=True)
