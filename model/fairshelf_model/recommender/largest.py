"""The largest few of many values.

Numba's kernels keep to plain loops, which compile in a fraction of the time that array expressions take.
"""

import numpy as np
from numba import njit

from fairshelf_model.arrays import Floats, Ints, Mask


@njit(cache=True)
def largest(values: Floats, count: int, allowed: Mask | None = None) -> Ints:
    """The positions of the `count` largest values above minus infinity, in no order."""
    heap, size = np.empty(count, np.int32), 0
    floor = -np.inf if count else np.inf
    for position in range(len(values)):
        value = values[position]
        if not value > floor or (allowed is not None and not allowed[position]):
            continue
        if size < count:
            place = size
            size += 1
            while place and values[heap[(place - 1) // 2]] > value:
                heap[place] = heap[(place - 1) // 2]
                place = (place - 1) // 2
        else:
            place = 0
            while 2 * place + 1 < size:
                child = 2 * place + 1
                if child + 1 < size and values[heap[child + 1]] < values[heap[child]]:
                    child += 1
                if values[heap[child]] >= value:
                    break
                heap[place] = heap[child]
                place = child
        heap[place] = position
        if size == count:
            floor = values[heap[0]]
    return heap[:size]


@njit(cache=True)
def leaders(books: Ints, scores: Floats, count: int) -> tuple[Ints, Floats]:
    """The best `count` in order, with their scores. Of two that tie, the lower row comes first."""
    count = min(count, len(books))
    best, best_scores = np.empty(count + 1, np.int32), np.empty(count + 1, scores.dtype)
    for seen in range(len(books)):
        book, score, place = books[seen], scores[seen], min(seen, count)
        while place and (score, best[place - 1]) > (best_scores[place - 1], book):
            best[place], best_scores[place] = best[place - 1], best_scores[place - 1]
            place -= 1
        best[place], best_scores[place] = book, score
    return best[:count], best_scores[:count]
