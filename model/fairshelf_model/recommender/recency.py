"""Weights a history by how recent each book is. Every function takes the books newest first, with undated ones last.

A book's age is counted back from the reader's latest dated book, so no list depends on the clock or on a stray date in
someone else's history.
"""

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.kernels import kernel
from fairshelf_model.library import DAY


@kernel()
def by_age(weights: Floats, times: Floats, fade_days: float) -> Floats:
    """Divides each weight by `1 + age / fade_days`. An undated book beside dated ones counts half."""
    faded = weights.copy()
    if len(times) and not np.isnan(times[0]):
        for place, time in enumerate(times):
            faded[place] /= 2 if np.isnan(time) else 1 + max(times[0] - time, 0) / DAY / fade_days
    return faded


@kernel()
def by_rank(times: Floats) -> Floats:
    """Returns 1/k for the k-th latest book. The books of one visit share their mean rank, as do undated ones."""
    weights, start = np.empty(len(times), np.float32), 0
    for end in range(1, len(times) + 1):
        if end == len(times) or not (np.isnan(times[start]) or times[end] // DAY == times[start] // DAY):
            for place in range(start, end):
                weights[place] = 2 / (start + end + 1)
            start = end
    return weights
