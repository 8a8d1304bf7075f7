"""Message passing between readers and books, for both networks."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from fairshelf_model.arrays import Floats, Ints, offsets_of


def use_best_device() -> None:
    """Makes the GPU, if there is one, the default device for this thread's new tensors."""
    if torch.cuda.is_available():
        torch.set_default_device("cuda")


def tensor(array: NDArray[Any]) -> Tensor:
    """Converts an array to a tensor. Floats become float32 and integers int64, as torch's kernels expect."""
    return torch.as_tensor(array, dtype={"f": torch.float32, "b": torch.bool}.get(array.dtype.kind, torch.int64))


def array(values: Tensor) -> Floats:
    return values.detach().cpu().numpy().copy()


class Bags(NamedTuple):
    """A CSR matrix in the form that `embedding_bag` takes."""

    offsets: Tensor
    members: Tensor
    weights: Tensor

    def sum(self, table: Tensor) -> Tensor:
        return functional.embedding_bag(
            self.members,
            table,
            self.offsets,
            mode="sum",
            per_sample_weights=self.weights,
            include_last_offset=True,
        )


class _Product(torch.autograd.Function):
    """A sparse product whose transpose is given; autograd would sort the edges at every step."""

    @staticmethod
    def forward(context: Any, table: Tensor, matrix: Bags, transpose: Bags) -> Tensor:
        context.transpose = transpose
        return matrix.sum(table.detach())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.transpose.sum(gradient.contiguous()), None, None


@dataclass(frozen=True)
class Adjacency:
    """A weighted bipartite graph and its transpose, for passing messages in either direction."""

    by_row: Bags
    by_column: Bags

    def to_rows(self, columns: Tensor) -> Tensor:
        result: Tensor = _Product.apply(columns, self.by_row, self.by_column)
        return result

    def to_columns(self, rows: Tensor) -> Tensor:
        result: Tensor = _Product.apply(rows, self.by_column, self.by_row)
        return result


class Edges:
    """The edges of a bipartite graph, ordered by row. Each training step gives them new weights."""

    def __init__(self, rows: Ints, columns: Ints, shape: tuple[int, int]) -> None:
        self._by_column = np.argsort(columns, kind="stable")
        self._row_offsets = tensor(offsets_of(np.bincount(rows, minlength=shape[0])))
        self._column_offsets = tensor(offsets_of(np.bincount(columns, minlength=shape[1])))
        self._columns = tensor(columns)
        self._rows = tensor(rows[self._by_column])

    def weighted(self, weights: Floats) -> Adjacency:
        return Adjacency(
            Bags(self._row_offsets, self._columns, tensor(weights)),
            Bags(self._column_offsets, self._rows, tensor(weights[self._by_column])),
        )
