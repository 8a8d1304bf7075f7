"""Hold-out splits. Each returns a mask, and leaves every reader at least one interaction."""

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask, rank_within


def hold_out_at_random(readers: Ints, share: float, random: np.random.Generator) -> Mask:
    """Holds out about `share` of each reader's interactions."""
    sizes = np.bincount(readers)
    quotas = np.minimum(np.floor(sizes * share + random.random(len(sizes))), sizes - 1)
    held: Mask = rank_within(readers, random.random(len(readers))) < quotas[readers]
    return held


def hold_out_latest(readers: Ints, times: Floats, share: float) -> Mask:
    """Holds out the latest `share` of the dated interactions, for readers who keep at least one other."""
    held: Mask = times > np.nanquantile(times, 1 - share)
    return held & np.isin(readers, readers[~held])
