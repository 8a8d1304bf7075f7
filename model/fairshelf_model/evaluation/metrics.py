"""Measures of lists and of book scores."""

from collections.abc import Sequence

import numpy as np

from fairshelf_model.arrays import Floats, Ints


def ranking_quality(lists: Sequence[Ints], wanted: Sequence[Ints], depth: int) -> Floats:
    """(readers, 2): each reader's recall and NDCG at `depth`."""
    discounts = 1 / np.log2(np.arange(depth) + 2)
    quality = np.empty((len(lists), 2))
    for row, (offered, books) in enumerate(zip(lists, wanted, strict=True)):
        hits = np.flatnonzero((offered[:depth, None] == books).any(1))
        quality[row] = len(hits) / len(books), discounts[hits].sum() / discounts[: len(books)].sum()
    return quality
