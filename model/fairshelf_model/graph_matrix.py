"""The knowledge graph as a CSR matrix.

It is kept out of `library` so that commands which only write need not load SciPy.
"""

import numpy as np
from scipy import sparse

from fairshelf_model.library import KnowledgeGraph


def link_matrix(graph: KnowledgeGraph) -> sparse.csr_array:
    """Returns the (books, entities) matrix with a one for each link."""
    ones = np.ones(len(graph.books), np.float32)
    return sparse.csr_array((ones, (graph.books, graph.entities)), shape=(graph.book_count, graph.entity_count))
