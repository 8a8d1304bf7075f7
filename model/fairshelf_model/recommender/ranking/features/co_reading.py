"""Features that measure how often a candidate is read together with the reader's books."""

import numpy as np

from fairshelf_model.arrays import Csr, Floats, Ints, Mask
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.candidates.co_occurrence import CHANNELS, ONE_STEP
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request


def _compute(request: Request, candidates: Candidates) -> Floats:
    paths, seeds = request.model.paths, request.seeds
    return _sums(seeds.books, seeds.weights, candidates.books, paths.co_read, request.withheld, paths.scratch.places)


@kernel()
def _sums(seeds: Ints, weights: Floats, books: Ints, co_read: Csr, withheld: Mask, places: Ints) -> Floats:
    """Returns a row for each channel, summed over the seeds, then a row for the strongest single link."""
    for place, book in enumerate(books):
        places[book] = 0 if len(withheld) and withheld[book] else place + 1
    most_links = 0
    for book in seeds:
        most_links = max(most_links, co_read.offsets[book + 1] - co_read.offsets[book])
    channels, useful = co_read.values.shape[1], np.empty(most_links + 1, np.uint64)
    sums = np.zeros((channels + 1, len(books)), np.float32)
    for own, book in enumerate(seeds):
        # Picking out the links to candidates by arithmetic avoids a branch that no processor could predict.
        weight, size = weights[own], np.uint32(0)
        for link in range(np.uint64(co_read.offsets[book]), np.uint64(co_read.offsets[book + 1])):
            useful[size] = link
            size += np.uint32(places[np.uint32(co_read.columns[link])] != 0)
        for link in useful[:size]:
            column = np.uint32(places[np.uint32(co_read.columns[link])] - 1)
            for channel in range(channels):
                sums[channel, column] += weight * co_read.values[link, channel]
            sums[channels, column] = max(sums[channels, column], weight * co_read.values[link, ONE_STEP])
    for book in books:
        places[book] = 0
    return sums


GROUP = FeatureGroup(
    [Feature(name, long_tailed=True, initial_weight=0.5 * (name == "co_read")) for name in (*CHANNELS, "co_read_best")],
    _compute,
)
