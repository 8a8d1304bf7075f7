"""Array types and the few array helpers that every part shares."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Csr(NamedTuple):
    """A CSR matrix held as plain arrays, which Numba can take and a bundle can store."""

    offsets: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Converts a SciPy CSR matrix to the dtypes that the kernels are compiled for."""
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32),
            matrix.data.astype(np.float32),
        )


def offsets_of(sizes: Ints) -> Ints:
    """Returns the start of each consecutive group, followed by the end of the last."""
    return np.concatenate(([0], np.cumsum(sizes)), dtype=np.int64)


def spans(starts: Ints, sizes: Ints) -> Ints:
    """Returns the ranges `start .. start + size`, concatenated."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)


def sum_by(groups: Ints, values: Floats | Mask, count: int) -> Floats:
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def rank_within(groups: Ints, keys: Floats | Ints) -> Ints:
    """Returns each element's rank within its group, by ascending key."""
    order = np.lexsort((keys, groups))
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - offsets_of(np.bincount(groups))[groups[order]]
    return ranks


def unit(vectors: Floats) -> Floats:
    """Scales vectors to length one along the last axis. A zero vector stays zero."""
    lengths = np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)
    return scaled
