"""Ways to hold interactions out. Each returns a mask, and leaves every reader something."""

import numpy as np

from fairshelf_model.arrays import Ints, Mask, rank_within


def hold_out_at_random(readers: Ints, share: float, random: np.random.Generator) -> Mask:
    """About `share` of each reader's interactions."""
    sizes = np.bincount(readers)
    quotas = np.minimum(np.floor(sizes * share + random.random(len(sizes))), sizes - 1)
    held: Mask = rank_within(readers, random.random(len(readers))) < quotas[readers]
    return held
