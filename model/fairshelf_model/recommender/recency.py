"""Weights a reader's liked books by how recent each is.

A book's age is counted back from the reader's latest dated book, so no list depends on the clock or on a stray date in
someone else's history.
"""

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.kernels import kernel
from fairshelf_model.library import DAY

WEIGHTINGS = ("", "_even", "_latest")
"""The ways to weight a history, as suffixes of features' names: faded by age, not faded at all, and faded by rank."""
FADED, EVEN, LATEST = range(len(WEIGHTINGS))


@kernel()
def weightings(weights: Floats, times: Floats, fade_days: float) -> Floats:
    """Returns a row of weights for each of `WEIGHTINGS`. The books come newest first, with undated ones last.

    By age, a weight is divided by `1 + age / fade_days`, and an undated book beside dated ones counts half. By rank,
    the k-th latest is divided by k, and the books of one visit share their mean rank, as do undated ones.
    """
    rows, start = np.empty((len(WEIGHTINGS), len(weights)), np.float32), 0
    for place, time in enumerate(times):
        rows[FADED, place] = rows[EVEN, place] = weights[place]
        if fade_days and not np.isnan(times[0]):
            rows[FADED, place] /= 2 if np.isnan(time) else 1 + max(times[0] - time, 0) / DAY / fade_days
        if place + 1 == len(times) or not (np.isnan(time) or times[place + 1] // DAY == time // DAY):
            for of_visit in range(start, place + 1):
                rows[LATEST, of_visit] = weights[of_visit] / ((start + place + 2) / 2)
            start = place + 1
    return rows
