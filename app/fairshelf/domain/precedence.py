"""Decides which of a reader's events with a book wins. The store applies the same rule in SQL as events arrive.

The kind and the rating each keep their latest value, so a later loan leaves a rating alone. A view never replaces
another kind. An undated event comes before any dated one. At equal times the stronger kind wins, and so does the rating
given last.
"""

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.library import Kind


def standing(
    pairs: Ints, kinds: Ints, times: Floats | Ints, rated: Mask, rated_times: Floats | Ints
) -> tuple[Ints, Ints]:
    """Returns the indices of the events whose kind wins, and of those whose rating wins, for each pair in sorted order.

    An undated event must be given a time below all others.
    """
    ends = np.cumsum(np.unique(pairs, return_counts=True)[1]) - 1
    return np.lexsort((kinds, times, kinds != Kind.VIEW, pairs))[ends], np.lexsort((rated_times, rated, pairs))[ends]
