"""Retrieves the books that are being read most now."""

import numpy as np

from fairshelf_model.arrays import Ints, Mask
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.request import Request


def _retrieve(request: Request, found: Ints, count: int) -> Ints:
    return _first_new(request.recent.leaders, found, count, request.allowed, request.withheld)


@kernel()
def _first_new(leaders: Ints, found: Ints, count: int, allowed: Mask, withheld: Mask) -> Ints:
    books, size = np.empty(count, np.int32), 0
    for book in leaders:
        if size == count:
            break
        if book < len(allowed) and allowed[book] and not (len(withheld) and withheld[book]) and book not in found:
            books[size] = book
            size += 1
    return books[:size]


SOURCE = Source("trending", 0.0625, _retrieve, needs_dates=True)
