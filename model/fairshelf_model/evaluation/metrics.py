"""Ranking metrics and their confidence intervals."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.config import Frozen


def ranking_quality(lists: Sequence[Ints], wanted: Sequence[Ints], depth: int) -> Floats:
    """Returns each reader's recall and NDCG at `depth`, with shape (readers, 2)."""
    discounts = 1 / np.log2(np.arange(depth) + 2)
    quality = np.empty((len(lists), 2))
    for row, (offered, books) in enumerate(zip(lists, wanted, strict=True)):
        hits = np.flatnonzero((offered[:depth, None] == books).any(1))
        quality[row] = len(hits) / len(books), discounts[hits].sum() / discounts[: len(books)].sum()
    return quality


class Estimate(Frozen):
    """A figure with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, standard_error: float) -> Self:
        return cls(value=value, low=max(value - 1.96 * standard_error, 0), high=value + 1.96 * standard_error)

    @classmethod
    def mean_of(cls, samples: Floats) -> Self:
        return cls.around(samples.mean(), samples.std() / np.sqrt(max(len(samples) - 1, 1)))


def coverage(lists: Sequence[Ints], book_count: int) -> Estimate:
    """Returns the share of the catalogue that is on any list, with a jackknife interval over readers."""
    times_offered = np.bincount(np.concatenate(lists), minlength=book_count)
    offered_only_here = np.array([np.sum(times_offered[books] == 1) for books in lists])
    error = offered_only_here.std() * np.sqrt(len(lists) - 1) / book_count
    return Estimate.around(np.count_nonzero(times_offered) / book_count, error)


def popularity_skew(lists: Sequence[Ints], popularity: Floats) -> Estimate:
    """Returns the mean share of a list that comes from the most read tenth of the catalogue."""
    in_head = np.zeros(len(popularity), bool)
    in_head[np.argsort(-popularity, kind="stable")[: -(-len(popularity) // 10)]] = True
    return Estimate.mean_of(np.array([in_head[books].sum() / max(len(books), 1) for books in lists]))


def bands(counts: Ints, starts: Sequence[int]) -> Iterator[tuple[str, Mask]]:
    """Yields a label, such as `5-9` or `50+`, and a mask of members for each band of counts that is not empty."""
    for start, end in pairwise([*starts, np.inf]):
        if (members := (start <= counts) & (counts < end)).any():
            yield f"{start}+" if end == np.inf else str(start) if end == start + 1 else f"{start}-{end - 1}", members
