"""Walks the path tables for one reader.

Indices are cast to unsigned where a loop is hot, which spares Numba a check for negative ones.
"""

from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask, Rows
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.largest import largest


class Scratch(NamedTuple):
    """Zero before and after each walk. Threads can share it, since the kernels hold the GIL."""

    draws: Floats
    places: Ints
    entity_sums: Floats


@kernel()
def follow_paths(
    liked: Ints,
    liking: Floats,
    co_read_seeds: int,
    withheld: Mask,
    retrieved: Ints,
    extra: int,
    allowed: Mask,
    co_read: Rows,
    entities_of: Rows,
    books_of: Rows,
    entity_weights: Floats,
    scratch: Scratch,
) -> tuple[Ints, Floats]:
    """Adds the `extra` best books by paths to those retrieved, and gives the (EVIDENCE, candidates).

    Co-reading is followed from the first `co_read_seeds` liked books, and to no book in `withheld`, which may be empty.
    """
    draws, places, entity_sums = scratch
    link_count, entity_count = 0, 0
    for book in liked:
        link_count += co_read.offsets[book + 1] - co_read.offsets[book]
        entity_count += entities_of.offsets[book + 1] - entities_of.offsets[book]

    met, met_count, reach = np.empty(entity_count, np.int32), 0, link_count
    for own in range(len(liked)):
        for entity in entities_of.columns[entities_of.offsets[liked[own]] : entities_of.offsets[liked[own] + 1]]:
            if entity_sums[entity] == 0:
                met[met_count] = entity
                met_count += 1
                reach += books_of.offsets[entity + 1] - books_of.offsets[entity]
            entity_sums[entity] += liking[own]

    # How strongly each book is drawn in. Counting by arithmetic avoids a branch that no processor could predict.
    touched, touched_count = np.empty(reach, np.uint32), np.uint32(0)
    for own in range(co_read_seeds):
        weight = liking[own]
        for link in range(np.uint64(co_read.offsets[liked[own]]), np.uint64(co_read.offsets[liked[own] + 1])):
            if len(withheld) and withheld[co_read.columns[link]]:
                continue
            other = touched[touched_count] = np.uint32(co_read.columns[link])
            touched_count += np.uint32(draws[other] == 0)
            draws[other] += weight * (co_read.values[link, 0] + co_read.values[link, 1])
    for entity in met[:met_count]:
        weight = entity_sums[entity]
        for link in range(np.uint64(books_of.offsets[entity]), np.uint64(books_of.offsets[entity + 1])):
            other = touched[touched_count] = np.uint32(books_of.columns[link])
            touched_count += np.uint32(draws[other] == 0)
            draws[other] += weight * books_of.values[link]

    for book in retrieved:
        draws[book] = -np.inf
    strengths = np.empty(touched_count, np.float32)
    for place in range(touched_count):
        strengths[place] = draws[touched[place]] if allowed[touched[place]] else -np.inf
        draws[touched[place]] = 0
    drawn = largest(strengths, extra)
    candidates = np.empty(len(retrieved) + len(drawn), np.int32)
    for place in range(len(candidates)):
        book = retrieved[place] if place < len(retrieved) else touched[drawn[place - len(retrieved)]]
        candidates[place], places[book], draws[book] = book, place + 1, 0

    channels = co_read.values.shape[1]
    evidence = np.zeros((channels + 1 + entity_weights.shape[1], len(candidates)), np.float32)
    useful = np.empty(link_count + 1, np.uint64)
    for book in candidates:
        if len(withheld) and withheld[book]:
            places[book] = 0
    for own in range(co_read_seeds):
        weight, useful_count = liking[own], np.uint32(0)
        for link in range(np.uint64(co_read.offsets[liked[own]]), np.uint64(co_read.offsets[liked[own] + 1])):
            useful[useful_count] = link
            useful_count += np.uint32(places[np.uint32(co_read.columns[link])] != 0)
        for link in useful[:useful_count]:
            column = np.uint32(places[np.uint32(co_read.columns[link])] - 1)
            for channel in range(channels):
                evidence[channel, column] += weight * co_read.values[link, channel]
            evidence[channels, column] = max(evidence[channels, column], weight * co_read.values[link, 0])
    for place, book in enumerate(candidates):
        places[book] = 0
        broad = narrow = loyal = np.float32(0)
        for link in range(np.uint64(entities_of.offsets[book]), np.uint64(entities_of.offsets[book + 1])):
            shared = np.uint32(entities_of.columns[link])
            broad += entity_sums[shared] * entity_weights[shared, 0]
            narrow += entity_sums[shared] * entity_weights[shared, 1]
            loyal += entity_sums[shared] * entity_weights[shared, 2]
        evidence[-3, place], evidence[-2, place], evidence[-1, place] = broad, narrow, loyal
    for entity in met[:met_count]:
        entity_sums[entity] = 0
    return candidates, evidence


@kernel()
def strongest_sources(own: Ints, least_shares: Floats, books: Ints, co_read: Rows, places: Ints) -> Ints:
    """For each of `books`, the one of `own` with the strongest link to it of at least that one's share, or -1."""
    sources, strengths = np.full(len(books), -1), np.zeros(len(books))
    for place, book in enumerate(books):
        places[book] = place + 1
    for source, least in zip(own, least_shares):  # noqa: B905
        for link in range(co_read.offsets[source], co_read.offsets[source + 1]):
            place = places[co_read.columns[link]] - 1
            if place >= 0 and co_read.values[link, 2] >= least and co_read.values[link, 0] > strengths[place]:
                sources[place], strengths[place] = source, co_read.values[link, 0]
    for book in books:
        places[book] = 0
    return sources
