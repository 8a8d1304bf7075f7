"""The embeddings of folded-in books, and the kernels that read them and the trained ones as one table."""

from typing import NamedTuple, Self

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.kernels import kernel
from fairshelf_model.top_k import top_k


class FoldedIn(NamedTuple):
    """The embeddings of books folded in after training. The trained vectors and the index never change."""

    slots: Ints
    """Each book's row in the arrays below, or -1 if it uses its trained vector."""
    books: Ints
    vectors: Floats
    pooling_weights: Floats

    @classmethod
    def none(cls, trained: Floats) -> Self:
        return cls(np.full(len(trained), -1, np.int32), np.zeros(0, np.int32), trained[:0], np.zeros(0, np.float32))


@kernel()
def vectors_of(books: Ints, trained: Floats, folded: FoldedIn, spare_rows: int) -> Floats:
    """Returns the books' vectors, preceded by `spare_rows` uninitialised rows."""
    slots, folded_vectors = folded.slots, folded.vectors
    rows = np.empty((spare_rows + len(books), trained.shape[1]), np.float32)
    for place in range(len(books)):
        row, book = np.uint32(spare_rows + place), np.uint32(books[place])
        if slots[book] < 0:
            for axis in range(rows.shape[1]):
                rows[row, axis] = trained[book, axis]
        else:
            for axis in range(rows.shape[1]):
                rows[row, axis] = folded_vectors[slots[book], axis]
    return rows


@kernel(fastmath=True)
def mean_direction(
    books: Ints, feedback_weights: Floats, trained: Floats, pooling_weights: Floats, folded: FoldedIn
) -> Floats:
    """Pools the books into a query: a unit vector, then a one that picks up the popularity term."""
    rows, total = vectors_of(books, trained, folded, 0), np.zeros(trained.shape[1], np.float32)
    for own, book in enumerate(books):
        weight = feedback_weights[own] * (
            pooling_weights[book] if folded.slots[book] < 0 else folded.pooling_weights[folded.slots[book]]
        )
        for axis in range(len(total) - 1):
            total[axis] += weight * rows[own, axis]
    squares = 0.0
    for value in total:
        squares += float(value) ** 2
    for axis in range(len(total)):
        total[axis] /= max(squares**0.5, 1e-12)
    total[-1] = 1
    return total


@kernel()
def both_sides(query: Floats, own: Ints, books: Ints, trained: Floats, folded: FoldedIn) -> tuple[Floats, Floats]:
    """Returns two matrices: the query stacked on the unit vectors of `own`, and the vectors of `books`."""
    queries = vectors_of(own, trained, folded, 1)
    for row in range(len(queries)):
        queries[row, -1] = 0
    for axis, value in enumerate(query):
        queries[0, axis] = value
    return queries, vectors_of(books, trained, folded, 0)


@kernel(fastmath={"reassoc", "contract"})
def _dot(rows: Floats, row: int, query: Floats) -> np.float32:
    total = np.float32(0)
    for axis in range(len(query)):
        total += rows[row, axis] * query[axis]
    return total


@kernel()
def with_folded_in(found: Ints, query: Floats, count: int, allowed: Mask, trained: Floats, folded: FoldedIn) -> Ints:
    """Returns the index's results, plus up to `count` folded-in books that score well enough to join them."""
    floor = np.inf if len(found) == count else -np.inf
    for book in found:
        # The index still holds the old vector of a book folded in after an edit, so its results may fall short.
        floor = min(floor, float(_dot(trained, book, query)) if folded.slots[book] < 0 else -np.inf)
    scores = np.empty(len(folded.books), np.float32)
    for slot, book in enumerate(folded.books):
        score = _dot(folded.vectors, slot, query)
        scores[slot] = score if allowed[book] and score >= floor else -np.inf
    joining = top_k(scores, count)
    books, size = np.empty(len(found) + len(joining), np.int32), 0
    for book in found:
        books[size] = book
        size += folded.slots[book] < 0
    for slot in joining:
        books[size] = folded.books[slot]
        size += 1
    return books[:size]
