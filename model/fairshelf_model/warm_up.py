"""Calls the kernels ahead of time, so that no request waits for Numba to compile or load one."""

import numpy as np

from fairshelf_model.library import Interactions, Kind
from fairshelf_model.model import Model
from fairshelf_model.recommender.bikagcn.vectors import with_folded_in
from fairshelf_model.recommender.privacy import count_liked
from fairshelf_model.recommender.scorer import Scorer, best_allowed


def warm_up(model: Model, scorer: Scorer) -> None:
    """Calls the kernels with the types that requests use, since Numba compiles each signature separately."""
    allowed, book = np.ones(model.report.books, bool), np.zeros(1, np.int32)
    reads = np.full(1, Kind.READ, np.int8)
    for stars in (1, 5):
        history = Interactions(book, book, np.full(1, stars, np.float32), reads, *np.zeros((2, 1)))
        scorer.recommend(model.weigh(history, None), allowed, 1)
    vectors = model.recommender.embeddings.vectors
    with_folded_in(book, vectors[0], 1, allowed, vectors, scorer.folded)
    count_liked(book, np.ones(1, np.float32), allowed, allowed)
    scorer.read_together(book, book, 1)
    scorer.read_after(book, book, 1)
    best_allowed(np.zeros(1), allowed, 1)
