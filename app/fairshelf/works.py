"""Interactions are stored by edition and read by work."""

from dataclasses import replace

import numpy as np

from fairshelf_model.arrays import Ints
from fairshelf_model.library import Interactions, Kind


def by_work(interactions: Interactions, work_of: Ints) -> Interactions:
    """One entry for each reader and work: their newest rating of any edition, and their newest kind but a view."""
    works = work_of.take(interactions.books, mode="clip") if len(work_of) else interactions.books[:0]
    # Most histories hold only lead editions, and this is the quickest way to see that.
    if works.tobytes() == interactions.books.tobytes():
        return interactions
    interactions = interactions[interactions.books < len(work_of)]
    works = work_of[interactions.books]
    merged = replace(interactions, books=works)
    pairs = merged.pairs()
    ends = np.cumsum(np.unique(pairs, return_counts=True)[1]) - 1
    by_kind = np.lexsort((merged.kinds != Kind.VIEW, pairs))[ends]
    by_vote = np.lexsort((np.fmax(merged.rated_times, -np.inf), ~np.isnan(merged.stars), pairs))[ends]
    return replace(merged[by_kind], stars=merged.stars[by_vote], rated_times=merged.rated_times[by_vote])[
        np.argsort(by_kind)
    ]
