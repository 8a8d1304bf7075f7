"""Which of several events stands for a reader and a book. The store applies the same rule in SQL, as events arrive.

The kind and the rating each keep their latest value, so a later loan leaves a rating alone. A view replaces nothing
else. An undated event comes before any dated one. At equal times the stronger kind stands, and the rating given last.
"""

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.library import Kind


def standing(
    pairs: Ints, kinds: Ints, times: Floats | Ints, rated: Mask, rated_times: Floats | Ints
) -> tuple[Ints, Ints]:
    """For each distinct pair, in order, the position of the event whose kind stands, and of the one whose rating does.

    An undated event must have a time below all others.
    """
    ends = np.cumsum(np.unique(pairs, return_counts=True)[1]) - 1
    return np.lexsort((kinds, times, kinds != Kind.VIEW, pairs))[ends], np.lexsort((rated_times, rated, pairs))[ends]
