"""Exact retrieval for many readers at once, as training needs it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fairshelf_model.arrays import Ints
from fairshelf_model.propagation import tensor

_SCORES_AT_ONCE = 4_000_000
_FEWEST_READERS_AT_ONCE = 96
"""The smallest batch. With fewer readers, reading the books' vectors from memory dominates the time."""
_BOOKS_IN_GROUP = 32


def exact_top_k(queries: Tensor, vectors: Tensor, known: Sequence[Ints], depth: int) -> Ints:
    """Returns each reader's top books, best first, with shape (readers, depth).

    A reader's known books come last, and so appear only if the rest run out.
    """
    depth, size = min(depth, len(vectors)), max(_SCORES_AT_ONCE // len(vectors), _FEWEST_READERS_AT_ONCE)
    best = np.empty((len(known), depth), np.int32)
    for start in range(0, len(known), size):
        batch = known[start : start + size]
        scores = queries[start : start + size] @ vectors.T
        owners = np.repeat(np.arange(len(batch)), [len(books) for books in batch])
        scores[tensor(owners), tensor(np.concatenate(batch))] = -torch.inf
        best[start : start + size] = _top(scores, depth).cpu().numpy()
    return best


def _top(scores: Tensor, depth: int) -> Tensor:
    """Returns each row's top-k columns.

    They lie in the groups with the largest maxima, and a maximum is far faster to find than a top-k.
    """
    rows, width = scores.shape
    groups = width // _BOOKS_IN_GROUP
    if groups < 4 * depth:
        return scores.topk(depth).indices
    grouped = groups * _BOOKS_IN_GROUP
    best_groups = scores[:, :grouped].unflatten(1, (_BOOKS_IN_GROUP, groups)).amax(1).topk(depth).indices
    members = (best_groups[:, :, None] + groups * torch.arange(_BOOKS_IN_GROUP)).flatten(1)
    columns = torch.cat([members, torch.arange(grouped, width).expand(rows, -1)], 1)
    return columns.gather(1, scores.gather(1, columns).topk(depth).indices)
