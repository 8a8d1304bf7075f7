"""Retrieves candidates along paths from the reader's books, through co-reading and shared entities."""

import numpy as np

from fairshelf_model.arrays import Csr, Floats, Ints, Mask
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.candidates.co_occurrence import ONE_STEP, TWO_STEPS
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.request import Request
from fairshelf_model.top_k import top_k


def _retrieve(request: Request, found: Ints, count: int) -> Ints:
    paths, seeds = request.model.paths, request.seeds
    by_entities = *request.entities, paths.books_of
    masks = request.allowed, request.withheld
    return _strongest(seeds.books, seeds.weights, paths.co_read, *by_entities, found, count, *masks, paths.scratch.sums)


@kernel()
def _strongest(
    seeds: Ints,
    weights: Floats,
    co_read: Csr,
    entities: Ints,
    entity_weights: Floats,
    books_of: Csr,
    found: Ints,
    count: int,
    allowed: Mask,
    withheld: Mask,
    sums: Floats,
) -> Ints:
    """Returns the top `count` allowed books by summed path weight, leaving out those in `found`.

    Indices in hot loops are unsigned, which spares Numba a check for negative ones.
    """
    link_count = 0
    for book in seeds:
        link_count += co_read.offsets[book + 1] - co_read.offsets[book]
    for entity in entities:
        link_count += books_of.offsets[entity + 1] - books_of.offsets[entity]

    # Counting the books reached by arithmetic avoids a branch that no processor could predict.
    reached, size = np.empty(link_count, np.uint32), np.uint32(0)
    for own, book in enumerate(seeds):
        weight = weights[own]
        for link in range(np.uint64(co_read.offsets[book]), np.uint64(co_read.offsets[book + 1])):
            if len(withheld) and withheld[co_read.columns[link]]:
                continue
            other = reached[size] = np.uint32(co_read.columns[link])
            size += np.uint32(sums[other] == 0)
            sums[other] += weight * (co_read.values[link, ONE_STEP] + co_read.values[link, TWO_STEPS])
    for own, entity in enumerate(entities):
        weight = entity_weights[own]
        for link in range(np.uint64(books_of.offsets[entity]), np.uint64(books_of.offsets[entity + 1])):
            other = reached[size] = np.uint32(books_of.columns[link])
            size += np.uint32(sums[other] == 0)
            sums[other] += weight * books_of.values[link]

    for book in found:
        sums[book] = -np.inf
    strengths = np.empty(size, np.float32)
    for place in range(size):
        strengths[place] = sums[reached[place]] if allowed[reached[place]] else -np.inf
        sums[reached[place]] = 0
    for book in found:
        sums[book] = 0
    best = top_k(strengths, count)
    for place in range(len(best)):
        best[place] = reached[best[place]]
    return best


SOURCE = Source("paths", 0.5, _retrieve)
