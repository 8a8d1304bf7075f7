"""The knowledge graph as a CSR matrix.

It is kept out of `library` so that commands which only write need not load SciPy.
"""

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Csr
from fairshelf_model.library import KnowledgeGraph


def link_matrix(graph: KnowledgeGraph) -> sparse.csr_array:
    """Returns the (books, entities) matrix with a one for each link."""
    ones = np.ones(len(graph.books), np.float32)
    return sparse.csr_array((ones, (graph.books, graph.entities)), shape=(graph.book_count, graph.entity_count))


def padded_matrix(rows: Csr, shape: tuple[int, int]) -> sparse.csr_array:
    """Returns `rows` as a SciPy matrix of this shape, with empty rows added at the end."""
    offsets = np.pad(rows.offsets, (0, shape[0] + 1 - len(rows.offsets)), "edge")
    return sparse.csr_array((rows.values, rows.columns, offsets), shape)
