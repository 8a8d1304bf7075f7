"""Array types and the few array helpers that every part shares."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Csr(NamedTuple):
    """A sparse matrix by rows, as plain arrays that Numba can take and a bundle can hold."""

    offsets: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """From a SciPy CSR matrix, in the one set of types that the kernels are compiled for."""
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32),
            matrix.data.astype(np.float32),
        )


def offsets_of(sizes: Ints) -> Ints:
    """Where each of a run of groups starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(sizes)), dtype=np.int64)


def spans(starts: Ints, sizes: Ints) -> Ints:
    """The positions `start .. start + size` of every span, end to end."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)


def sum_by(groups: Ints, values: Floats | Mask, count: int) -> Floats:
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def rank_within(groups: Ints, keys: Floats | Ints) -> Ints:
    """Each element's place in its group, by ascending key."""
    order = np.lexsort((keys, groups))
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - offsets_of(np.bincount(groups))[groups[order]]
    return ranks


def unit(vectors: Floats) -> Floats:
    """Scaled to length one along the last axis; a zero vector stays zero."""
    lengths = np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)
    return scaled
