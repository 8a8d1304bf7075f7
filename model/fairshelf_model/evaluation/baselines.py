"""Simple recommenders to stand beside ours. Each scores every book for a reader's liked books."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.recommender.likes import Likes

Baseline = Callable[[Ints], Floats]

_POPULARITY_DAMPING = 0.3


def popularity(likes: Likes) -> Baseline:
    return lambda _: likes.book_sizes.astype(np.float32)


def item_knn(likes: Likes) -> Baseline:
    """Degree-normalised co-reading, with every neighbour kept."""
    reads = likes.matrix().sign()
    book_sizes, reader_sizes = np.maximum(likes.book_sizes, 1), np.maximum(likes.reader_sizes, 1)
    readers_of = (reads * book_sizes**-0.5).T.tocsr()
    books_of = (reads * book_sizes**-_POPULARITY_DAMPING * reader_sizes[:, None] ** -0.5).tocsr()

    def score(books: Ints) -> Floats:
        history = sparse.csr_array((np.ones(len(books)), books, [0, len(books)]), shape=(1, likes.shape[1]))
        scores: Floats = (history @ readers_of @ books_of).toarray()[0].astype(np.float32)
        return scores

    return score
