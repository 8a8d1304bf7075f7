"""The loops that NumPy can't express, compiled by Numba.

They keep to plain loops, which compile in a fraction of the time that array expressions take.
"""

import numpy as np
from numba import njit

from fairshelf_model.arrays import Floats, Ints, Mask, Rows


@njit(cache=True)
def largest(values: Floats, count: int) -> Ints:
    """The positions of the `count` largest values above minus infinity, in no order."""
    heap, size = np.empty(count, np.int32), 0
    floor = -np.inf if count else np.inf
    for position in range(len(values)):
        value = values[position]
        if not value > floor:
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


@njit(cache=True, nogil=True)
def mark_largest(matrix: Rows, count: int, marks: Mask) -> None:
    """Marks the `count` largest entries of each row."""
    for row in range(len(matrix.offsets) - 1):
        start = matrix.offsets[row]
        for position in largest(matrix.values[start : matrix.offsets[row + 1]], count):
            marks[start + position] = True


@njit(cache=True, nogil=True, fastmath=True)
def regress(sources: Rows, readers: Rows, penalty: float, sweeps: int, residuals: Floats) -> None:
    """Ridge regression of each book's readers on those of its sources, by coordinate descent.

    This is EASE on a fixed sparse pattern. It fills `sources.values`, which start at zero.
    """
    for book in range(len(sources.offsets) - 1):
        first, last = sources.offsets[book], sources.offsets[book + 1]
        for edge in range(readers.offsets[book], readers.offsets[book + 1]):
            residuals[readers.columns[edge]] = readers.values[edge]
        for _ in range(sweeps):
            for link in range(first, last):
                start, end = readers.offsets[sources.columns[link]], readers.offsets[sources.columns[link] + 1]
                slope, curvature = -penalty * sources.values[link], penalty
                for edge in range(start, end):
                    slope += residuals[readers.columns[edge]] * readers.values[edge]
                    curvature += readers.values[edge] * readers.values[edge]
                step = slope / curvature
                sources.values[link] += step
                for edge in range(start, end):
                    residuals[readers.columns[edge]] -= step * readers.values[edge]
        for link in range(first, last + 1):
            source = sources.columns[link] if link < last else book
            for edge in range(readers.offsets[source], readers.offsets[source + 1]):
                residuals[readers.columns[edge]] = 0


@njit(cache=True)
def follow_paths(
    liked: Ints,
    liking: Floats,
    retrieved: Ints,
    extra: int,
    allowed: Mask,
    co_read: Rows,
    entities_of: Rows,
    books_of: Rows,
    entity_weights: Floats,
    book_sums: Floats,
    entity_sums: Floats,
) -> tuple[Ints, Floats]:
    """Adds the `extra` best books by paths to those retrieved, and gives the evidence for each.

    The evidence is the sum of each co-reading channel, the largest single co-reading path, and the
    sum of each graph channel. The two `sums` arrays are scratch space: zero before and after.
    """
    channels = co_read.values.shape[1]
    draw = channels + 1
    reach, entity_reach = 0, 0
    for book in liked:
        reach += co_read.offsets[book + 1] - co_read.offsets[book]
        for link in range(entities_of.offsets[book], entities_of.offsets[book + 1]):
            entity = entities_of.columns[link]
            reach += books_of.offsets[entity + 1] - books_of.offsets[entity]
            entity_reach += 1
    touched, touched_count = np.empty(reach, np.int32), 0
    met, met_count = np.empty(entity_reach, np.int32), 0

    for place in range(len(liked)):
        book, weight = liked[place], liking[place]
        for link in range(co_read.offsets[book], co_read.offsets[book + 1]):
            other = co_read.columns[link]
            if not allowed[other]:
                continue
            if book_sums[other, draw] == 0:
                touched[touched_count] = other
                touched_count += 1
            for channel in range(channels):
                book_sums[other, channel] += weight * co_read.values[link, channel]
            if weight * co_read.values[link, 0] > book_sums[other, channels]:
                book_sums[other, channels] = weight * co_read.values[link, 0]
            book_sums[other, draw] += weight * (co_read.values[link, 0] + co_read.values[link, 1])
        for link in range(entities_of.offsets[book], entities_of.offsets[book + 1]):
            entity = entities_of.columns[link]
            if entity_sums[entity] == 0:
                met[met_count] = entity
                met_count += 1
            entity_sums[entity] += weight
    for entity in met[:met_count]:
        for link in range(books_of.offsets[entity], books_of.offsets[entity + 1]):
            other = books_of.columns[link]
            if not allowed[other]:
                continue
            if book_sums[other, draw] == 0:
                touched[touched_count] = other
                touched_count += 1
            book_sums[other, draw] += entity_sums[entity] * books_of.values[link]

    for book in retrieved:
        book_sums[book, draw] = -np.inf
    draws = np.empty(touched_count, np.float32)
    for place in range(touched_count):
        draws[place] = book_sums[touched[place], draw]
    drawn = largest(draws, extra)

    candidates = np.empty(len(retrieved) + len(drawn), np.int32)
    evidence = np.empty((len(candidates), draw + entity_weights.shape[1]), np.float32)
    for place in range(len(candidates)):
        book = retrieved[place] if place < len(retrieved) else touched[drawn[place - len(retrieved)]]
        candidates[place] = book
        book_sums[book, draw] = 0
        for channel in range(draw):
            evidence[place, channel] = book_sums[book, channel]
        for channel in range(entity_weights.shape[1]):
            total = 0.0
            for link in range(entities_of.offsets[book], entities_of.offsets[book + 1]):
                entity = entities_of.columns[link]
                total += entity_sums[entity] * entity_weights[entity, channel]
            evidence[place, draw + channel] = total

    for book in touched[:touched_count]:
        for channel in range(draw + 1):
            book_sums[book, channel] = 0
    for entity in met[:met_count]:
        entity_sums[entity] = 0
    return candidates, evidence
