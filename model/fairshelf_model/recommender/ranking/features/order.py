"""Features that measure how often a candidate is read soon after, before or beside the reader's books."""

from fairshelf_model.arrays import Floats
from fairshelf_model.recommender.candidates import transitions
from fairshelf_model.recommender.candidates.sparse_sums import link_sums
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request


def _compute(request: Request, candidates: Candidates) -> Floats:
    model = request.model
    seeds, links = transitions.trained_seeds(model, request.seeds), transitions.links_of(model)
    return link_sums(*seeds, candidates.books, links, request.withheld, model.paths.scratch.places)


GROUP = FeatureGroup(
    [Feature(name, long_tailed=True) for name in (*transitions.CHANNELS, "read_after_best")],
    _compute,
    transitions.fit,
    needs_dates=True,
)
