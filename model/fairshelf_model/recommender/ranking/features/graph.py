"""Features of the entities, such as an author or a series, that a candidate shares with the reader's books.

They are monotonic. Where every close tie comes with co-reading, the ranker would otherwise learn that a tie without it
is a bad sign, and would bury the sequels of any book that nobody had read.
"""

from fairshelf_model.arrays import Floats
from fairshelf_model.recommender.candidates.path_tables import ENTITY_WEIGHTINGS
from fairshelf_model.recommender.candidates.sparse_sums import row_products
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request

CLOSE_TIE = "graph_narrow"
"""The feature that most favours small entities, such as an author or a series, over large ones such as a genre."""


def _compute(request: Request, candidates: Candidates) -> Floats:
    paths = request.model.paths
    return row_products(
        *request.liked, candidates.books, paths.entities_of, paths.entity_weights, paths.scratch.entity_places
    )


GROUP = FeatureGroup(
    [
        Feature(name, long_tailed=True, monotonic=True, initial_weight=0.7 * (name == CLOSE_TIE))
        for name in ENTITY_WEIGHTINGS
    ],
    _compute,
    is_reweighted=True,
)
