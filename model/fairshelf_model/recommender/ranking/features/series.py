"""Features of a candidate's place in its series, given the volumes that the reader has had."""

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.content_tables import Volumes
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.recency import by_rank
from fairshelf_model.recommender.request import Candidates, Request

_FEATURES = (
    # The weight of the volume just before it, faded by age and by rank, and whether there is one at all.
    Feature("next_volume", long_tailed=True, monotonic=True, initial_weight=0.5),
    Feature("next_volume_latest", long_tailed=True, monotonic=True),
    Feature("is_next_volume", monotonic=True, initial_weight=1),
    # It is a sequel, and the reader has not had the volume before it.
    Feature("skips_volumes", initial_weight=-0.5),
    # The reader has already had this volume or a later one.
    Feature("is_earlier_volume"),
)


def _compute(request: Request, candidates: Candidates) -> Floats:
    liked = request.liked
    return _rows(liked.books, liked.weights, liked.times, candidates.books, request.contents.volumes)


@kernel()
def _rows(liked: Ints, faded: Floats, times: Floats, books: Ints, volumes: Volumes) -> Floats:
    rows, numbered, size = np.zeros((5, len(books)), np.float32), np.empty(len(liked), np.int64), 0
    latest = by_rank(times)
    for own, book in enumerate(liked):
        numbered[size] = own
        size += volumes.series[book] != 0
    for place, book in enumerate(books):
        for own in numbered[: size if volumes.series[book] else 0]:
            if volumes.series[liked[own]] == volumes.series[book]:
                gap = volumes.positions[book] - volumes.positions[liked[own]]
                if gap <= 0:
                    rows[4, place] = 1
                elif gap <= 1:
                    rows[0, place], rows[1, place] = max(rows[0, place], faded[own]), max(rows[1, place], latest[own])
                    rows[2, place] = 1
        rows[3, place] = volumes.positions[book] > 1 and not rows[2, place]
    return rows


GROUP = FeatureGroup(_FEATURES, _compute, needs_dates=True)
