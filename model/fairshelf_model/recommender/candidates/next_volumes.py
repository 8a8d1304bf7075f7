"""Retrieves the volumes that come next in the series that the reader has begun."""

import numpy as np

from fairshelf_model.arrays import Ints, Mask
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.content_tables import Volumes
from fairshelf_model.recommender.request import Request

_FURTHEST = 20
"""How far along a series to look for a volume that the reader may have."""


def _retrieve(request: Request, found: Ints, count: int) -> Ints:
    places = request.model.paths.scratch.places
    return _following(request.liked.books, request.contents.volumes, found, count, request.allowed, places)


@kernel()
def _following(liked: Ints, volumes: Volumes, found: Ints, count: int, allowed: Mask, is_found: Ints) -> Ints:
    """Returns the first allowed volume after each liked book, starting from the latest book."""
    for book in found:
        is_found[book] = 1
    following, size = np.empty(count, np.int32), 0
    for book in liked:
        place = volumes.places[book]
        if place < 0 or size == count:
            continue
        for step in range(place + 1, min(place + 1 + _FURTHEST, len(volumes.order))):
            later = volumes.order[step]
            if volumes.series[later] != volumes.series[book]:
                break
            if allowed[later] and volumes.positions[later] > volumes.positions[book]:
                if not is_found[later]:
                    following[size] = later
                    is_found[later] = 1
                    size += 1
                break
    for book in found:
        is_found[book] = 0
    for taken in range(size):
        is_found[following[taken]] = 0
    return following[:size]


SOURCE = Source("next_volumes", 0.1875, _retrieve, needs_dates=True)
