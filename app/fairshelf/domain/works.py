"""Converts interactions, which are stored by edition, to interactions by work."""

from dataclasses import replace

import numpy as np

from fairshelf.domain.precedence import standing
from fairshelf_model.arrays import Ints
from fairshelf_model.library import Interactions, MostRead


def by_work(interactions: Interactions, work_of: Ints) -> Interactions:
    """Combines each reader's interactions with a work's editions into one entry for the work."""
    works = work_of.take(interactions.books, mode="clip") if len(work_of) else interactions.books[:0]
    # Most histories hold only lead editions, and this is the quickest way to see that.
    if works.tobytes() == interactions.books.tobytes():
        return interactions
    interactions = interactions[interactions.books < len(work_of)]
    works = work_of[interactions.books]
    merged = replace(interactions, books=works)
    times, rated_times = np.fmax(merged.times, -np.inf), np.fmax(merged.rated_times, -np.inf)
    by_kind, by_rating = standing(merged.pairs(), merged.kinds, times, ~np.isnan(merged.stars), rated_times)
    one_each = replace(merged[by_kind], stars=merged.stars[by_rating], rated_times=merged.rated_times[by_rating])
    return one_each[np.argsort(by_kind)]


def most_read_editions(interactions: Interactions, work_of: Ints) -> MostRead:
    """Finds each work's most read edition, where that is not its lead. `interactions` must be by edition."""
    reads = np.bincount(interactions.books, minlength=len(work_of))
    rivals = np.flatnonzero(reads > reads[work_of])
    rivals = rivals[np.argsort(-reads[rivals], kind="stable")]
    works, firsts = np.unique(work_of[rivals], return_index=True)
    return MostRead(works, rivals[firsts].astype(np.int32))
