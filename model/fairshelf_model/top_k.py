"""Top-k selection kernels.

Numba's kernels keep to plain loops, which compile in a fraction of the time that array expressions take.
"""

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.kernels import kernel

_SPARE_ROOM = 16


@kernel()
def top_k(values: Floats, count: int, allowed: Mask | None = None) -> Ints:
    """Returns the positions of the `count` largest allowed values above minus infinity, unordered.

    Values collect in a buffer, which is cut back to `count` whenever it fills. That is faster than a heap, most of
    whose branches a processor can't predict.
    """
    room = 4 * count + _SPARE_ROOM
    positions, kept, size = np.empty(room, np.int32), np.empty(room, np.float64), 0
    floor = -np.inf if count else np.inf
    for position in range(len(values)):
        if values[position] > floor and (allowed is None or allowed[position]):
            positions[size], kept[size] = position, values[position]
            size += 1
            if size == room:
                floor, size = _cut(positions, kept, size, count), count
    if size > count:
        _cut(positions, kept, size, count)
    return positions[: min(size, count)]


@kernel()
def _cut(positions: Ints, values: Floats, size: int, count: int) -> float:
    """Moves the largest `count` values to the front by quickselect, and returns their minimum.

    Ties go to the earlier position.
    """
    low, high = 0, size - 1
    while True:
        middle = (low + high) // 2
        pivot, pivot_position = values[middle], positions[middle]
        values[middle], positions[middle] = values[high], positions[high]
        border = low
        for place in range(low, high):
            value, position = values[place], positions[place]
            values[place], positions[place] = values[border], positions[border]
            values[border], positions[border] = value, position
            border += (value > pivot) | ((value == pivot) & (position < pivot_position))
        values[high], positions[high] = values[border], positions[border]
        values[border], positions[border] = pivot, pivot_position
        if border == count - 1:
            return float(pivot)
        low, high = (border + 1, high) if border < count else (low, border - 1)


@kernel()
def sorted_top_k(books: Ints, scores: Floats, count: int) -> tuple[Ints, Floats]:
    """Returns the top `count` books and their scores, best first. Ties go to the lower row."""
    count = min(count, len(books))
    best, best_scores = np.empty(count + 1, np.int32), np.empty(count + 1, scores.dtype)
    for seen in range(len(books)):
        book, score, place = books[seen], scores[seen], min(seen, count)
        while place and (score, best[place - 1]) > (best_scores[place - 1], book):
            best[place], best_scores[place] = best[place - 1], best_scores[place - 1]
            place -= 1
        best[place], best_scores[place] = book, score
    return best[:count], best_scores[:count]
