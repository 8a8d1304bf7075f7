"""Features of the words that a candidate shares with the reader's books: TF-IDF cosines, summed over the history."""

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.recommender.candidates.sparse_sums import row_products
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request


def _compute(request: Request, candidates: Candidates) -> Floats:
    tables, liked, rows = request.contents, request.liked, np.empty((2, len(candidates.books)), np.float32)
    for row, table in enumerate((tables.titles, tables.texts)):
        rows[row] = row_products(liked.books, liked.weights, candidates.books, table.words_of, table.scratch)
    return rows


GROUP = FeatureGroup(
    [Feature(name, long_tailed=True, monotonic=True, initial_weight=0.3) for name in ("title_words", "words")],
    _compute,
    needs_dates=True,
)
