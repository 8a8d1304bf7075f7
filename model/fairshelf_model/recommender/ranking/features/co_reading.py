"""Features that measure how often a candidate is read together with the reader's books."""

from fairshelf_model.arrays import Floats
from fairshelf_model.recommender.candidates.co_occurrence import CHANNELS
from fairshelf_model.recommender.candidates.sparse_sums import link_sums
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request


def _compute(request: Request, candidates: Candidates) -> Floats:
    paths, seeds = request.model.paths, request.seeds
    return link_sums(
        seeds.books, seeds.weights, candidates.books, paths.co_read, request.withheld, paths.scratch.places
    )


GROUP = FeatureGroup(
    [Feature(name, long_tailed=True, initial_weight=0.5 * (name == "co_read")) for name in (*CHANNELS, "co_read_best")],
    _compute,
)
