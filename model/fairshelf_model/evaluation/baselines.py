"""Baseline recommenders. Each scores every book, given a reader's liked books."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix

Baseline = Callable[[Ints], Floats]

_POPULARITY_DAMPING = 0.3


def popularity(matrix: InteractionMatrix) -> Baseline:
    return lambda _: matrix.book_sizes.astype(np.float32)


def item_knn(matrix: InteractionMatrix) -> Baseline:
    """Returns an item-kNN baseline on degree-normalised co-reading, with every neighbour kept."""
    reads = matrix.matrix().sign()
    book_sizes, reader_sizes = np.maximum(matrix.book_sizes, 1), np.maximum(matrix.reader_sizes, 1)
    readers_of = (reads * book_sizes**-0.5).T.tocsr()
    books_of = (reads * book_sizes**-_POPULARITY_DAMPING * reader_sizes[:, None] ** -0.5).tocsr()

    def score(books: Ints) -> Floats:
        history = sparse.csr_array((np.ones(len(books)), books, [0, len(books)]), shape=(1, matrix.shape[1]))
        scores: Floats = (history @ readers_of @ books_of).toarray()[0].astype(np.float32)
        return scores

    return score
