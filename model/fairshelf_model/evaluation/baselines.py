"""Baseline recommenders. Each scores every book, given a reader's liked books, oldest first."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.graph_matrix import padded_matrix
from fairshelf_model.recommender.content_tables import TfIdf
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix

Baseline = Callable[[Ints], Floats]

_POPULARITY_DAMPING = 0.3
_WEIGHT_OF_WORDS = 1.5


def popularity(matrix: InteractionMatrix) -> Baseline:
    return lambda _: matrix.book_sizes.astype(np.float32)


def item_knn(matrix: InteractionMatrix) -> Baseline:
    """Returns an item-kNN baseline on degree-normalised co-reading, with every neighbour kept."""
    return _two_steps(*_co_reading(matrix), decay=0)


def knn_with_words(matrix: InteractionMatrix, texts: TfIdf) -> Baseline:
    """Returns item-kNN plus the TF-IDF cosine, with the k-th latest book divided by k."""
    readers_of, books_of = _co_reading(matrix)
    words = padded_matrix(texts.words_of, (matrix.shape[1], len(texts.keys)))
    out, back = sparse.hstack([readers_of, words * _WEIGHT_OF_WORDS]), sparse.vstack([books_of, words.T])
    return _two_steps(sparse.csr_array(out), sparse.csr_array(back), decay=1)


def _co_reading(matrix: InteractionMatrix) -> tuple[sparse.csr_array, sparse.csr_array]:
    reads = matrix.matrix().sign()
    book_sizes, reader_sizes = np.maximum(matrix.book_sizes, 1), np.maximum(matrix.reader_sizes, 1)
    readers_of = (reads * book_sizes**-0.5).T.tocsr()
    return readers_of, (reads * book_sizes**-_POPULARITY_DAMPING * reader_sizes[:, None] ** -0.5).tocsr()


def _two_steps(out: sparse.csr_array, back: sparse.csr_array, decay: float) -> Baseline:
    def score(books: Ints) -> Floats:
        weights = np.arange(len(books), 0, -1.0) ** -decay
        history = sparse.csr_array((weights, books, [0, len(books)]), shape=(1, out.shape[0]))
        scores: Floats = (history @ out @ back).toarray()[0].astype(np.float32)
        return scores

    return score
