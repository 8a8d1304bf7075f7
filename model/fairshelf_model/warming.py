"""Numba compiles a kernel, or loads it from its cache, when it is first called. No request should wait for that."""

import numpy as np

from fairshelf_model.library import Interactions, Kind
from fairshelf_model.model import Model
from fairshelf_model.recommender.scorer import Scorer, best_allowed
from fairshelf_model.recommender.vectors import with_placed


def exercise_kernels(model: Model, scorer: Scorer) -> None:
    """With the types that requests use, since each set of types is compiled apart."""
    allowed, book = np.ones(model.report.books, bool), np.zeros(1, np.int32)
    reads = np.full(1, Kind.READ, np.int8)
    for stars in (1, 5):
        history = Interactions(book, book, np.full(1, stars, np.float32), reads, *np.zeros((2, 1)))
        scorer.recommend(model.taste_of(history, None), allowed, 1)
    vectors = model.recommender.embeddings.vectors
    with_placed(book, vectors[0], 1, allowed, vectors, scorer.placed)
    scorer.read_together(book, book, 1)
    best_allowed(np.zeros(1), allowed, 1)
