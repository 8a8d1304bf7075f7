"""Ways to hold interactions out. Each returns a mask, and leaves every reader something."""

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask, rank_within


def hold_out_at_random(readers: Ints, share: float, random: np.random.Generator) -> Mask:
    """About `share` of each reader's interactions."""
    sizes = np.bincount(readers)
    quotas = np.minimum(np.floor(sizes * share + random.random(len(sizes))), sizes - 1)
    held: Mask = rank_within(readers, random.random(len(readers))) < quotas[readers]
    return held


def hold_out_latest(readers: Ints, times: Floats, share: float) -> Mask:
    """The latest `share` of the dated interactions, of readers who have something earlier."""
    held: Mask = times > np.nanquantile(times, 1 - share)
    return held & np.isin(readers, readers[~held])
