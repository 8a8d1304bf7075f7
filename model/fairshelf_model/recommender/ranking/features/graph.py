"""Features of the entities, such as an author or a series, that a candidate shares with the reader's books.

They are monotonic. Where every close tie comes with co-reading, the ranker would otherwise learn that a tie without it
is a bad sign, and would bury the sequels of any book that nobody had read.
"""

import numpy as np

from fairshelf_model.arrays import Csr, Floats, Ints
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.candidates.path_tables import ENTITY_WEIGHTINGS
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request

CLOSE_TIE = "graph_narrow"
"""The feature that most favours small entities, such as an author or a series, over large ones such as a genre."""


def _compute(request: Request, candidates: Candidates) -> Floats:
    paths = request.model.paths
    tables = paths.entities_of, paths.entity_weights, paths.scratch.entity_sums
    entities, totals = request.entities
    return _shared(entities, totals, candidates.books, *tables)


@kernel()
def _shared(entities: Ints, totals: Floats, books: Ints, entities_of: Csr, weightings: Floats, sums: Floats) -> Floats:
    for own, entity in enumerate(entities):
        sums[entity] = totals[own]
    shared = np.empty((len(ENTITY_WEIGHTINGS), len(books)), np.float32)
    for place, book in enumerate(books):
        # Named totals stay in registers, which makes this several times faster than a loop over the weightings.
        broad = narrow = loyal = np.float32(0)
        for link in range(np.uint64(entities_of.offsets[book]), np.uint64(entities_of.offsets[book + 1])):
            other = np.uint32(entities_of.columns[link])
            broad += sums[other] * weightings[other, 0]
            narrow += sums[other] * weightings[other, 1]
            loyal += sums[other] * weightings[other, 2]
        shared[0, place], shared[1, place], shared[2, place] = broad, narrow, loyal
    for entity in entities:
        sums[entity] = 0
    return shared


GROUP = FeatureGroup(
    [
        Feature(name, long_tailed=True, monotonic=True, initial_weight=0.7 * (name == CLOSE_TIE))
        for name in ENTITY_WEIGHTINGS
    ],
    _compute,
)
