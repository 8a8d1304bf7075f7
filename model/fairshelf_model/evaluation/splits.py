"""Hold-out splits, at random or forward in time."""

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask, rank_within
from fairshelf_model.library import DAY

_FEWEST_VISITS = 100
_FEWEST_READERS = 10
_LEAST_SHARE = 0.05
_FEWEST_DAYS = 7
"""Dates on only a few days say when the rows were imported, not when the books were read."""


def hold_out_at_random(readers: Ints, share: float, random: np.random.Generator) -> Mask:
    """Holds out about `share` of each reader's interactions, and leaves each at least one."""
    sizes = np.bincount(readers)
    quotas = np.minimum(np.floor(sizes * share + random.random(len(sizes))), sizes - 1)
    held: Mask = rank_within(readers, random.random(len(readers))) < quotas[readers]
    return held


def hold_out_latest(times: Floats, share: float) -> Mask:
    """Holds out the latest whole days, up to `share` of the dated interactions."""
    days = times // DAY
    dated = days[~np.isnan(days)]
    held: Mask = days > (np.quantile(dated, 1 - share, method="lower") if len(dated) else np.inf)
    return held


def visits_in(readers: Ints, times: Floats, held: Mask) -> tuple[Ints, Ints]:
    """Returns the start and end of each held-out visit by a reader who has an earlier interaction.

    The rows must be ordered by reader and then by time.
    """
    is_first, days = np.diff(readers, prepend=-1) != 0, times // DAY
    starts = np.flatnonzero(is_first | (np.diff(days, prepend=np.nan) != 0))
    kept = held[starts] & ~is_first[starts]
    return starts[kept], np.append(starts[1:], len(readers))[: len(starts)][kept]


def can_replay(readers: Ints, times: Floats, held: Mask) -> bool:
    """Returns whether the dates say enough about the order of reading to learn from, or to judge by."""
    starts, _ = visits_in(readers, times, held)
    return bool(
        len(starts) >= _FEWEST_VISITS
        and len(np.unique(readers[starts])) >= _FEWEST_READERS
        and held.mean() >= _LEAST_SHARE
        and len(np.unique(times[~held & ~np.isnan(times)] // DAY)) >= _FEWEST_DAYS
    )
