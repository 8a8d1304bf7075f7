"""The tables of paths between books: book-reader-book through co-reading, and book-entity-book through the graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Csr, Floats, Ints, rank_within
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.graph_matrix import link_matrix
from fairshelf_model.library import KnowledgeGraph
from fairshelf_model.recommender.candidates.co_occurrence import ONE_STEP, SHARE, count_co_occurrence
from fairshelf_model.recommender.candidates.sparse_sums import row_sums, strongest_links
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix

ENTITY_WEIGHTINGS = ("graph_broad", "graph_narrow", "graph_loyalty")
"""The columns of `entity_weights`: an entity's inverse root size, its inverse size, and its readers' loyalty."""

_LONGEST_HISTORY = 500
"""A reader's pairs grow as the square of their history, so only the latest books make pairs."""
_BOOKS_OF_ENTITY = 50


class Scratch(NamedTuple):
    """Working arrays, which are zero before and after each kernel. Threads can share them, as kernels hold the GIL."""

    sums: Floats
    """One accumulator for each book."""
    places: Ints
    """Each book's position among the candidates, counted from one."""
    entity_sums: Floats


@dataclass(frozen=True)
class PathTables:
    co_read: Csr
    """Each book's strongest neighbours. The values have a column for each of `co_occurrence.CHANNELS`."""
    entities_of: Csr
    books_of: Csr
    """Each entity's most read books, with their weights for candidate retrieval."""
    entity_weights: Floats

    @cached_property
    def scratch(self) -> Scratch:
        books, entities = len(self.co_read.offsets) - 1, len(self.entity_weights)
        return Scratch(np.zeros(books, np.float32), np.zeros(books, np.int32), np.zeros(entities, np.float32))

    def entity_sums(self, liked: WeightedHistory) -> tuple[Ints, Floats]:
        """Returns these books' entities, each with the sum of its books' feedback weights."""
        return row_sums(liked.books, liked.weights, self.entities_of, self.scratch.entity_sums)

    def read_together(self, own: Ints, least_shares: Floats, books: Ints) -> Ints:
        """Returns the book in `own` with the strongest link to each of `books`, or -1.

        A link counts only if its `co_read_share` reaches that book's entry in `least_shares`.
        """
        return strongest_links(own, least_shares, books, self.co_read, SHARE, ONE_STEP, self.scratch.places)


def build_paths(matrix: InteractionMatrix, graph: KnowledgeGraph) -> PathTables:
    age = matrix.offsets[matrix.readers + 1] - np.arange(len(matrix))
    popularity, matrix = matrix.popularity, matrix[age <= _LONGEST_HISTORY]
    links = link_matrix(graph)
    sizes = np.maximum(graph.entity_sizes(), 1)
    strengths = (matrix.book_sizes[graph.books] + 1) ** 0.3 / sizes[graph.entities]
    kept = rank_within(graph.entities, -strengths) < _BOOKS_OF_ENTITY
    books_of = sparse.csr_array((strengths[kept], (graph.entities[kept], graph.books[kept])), shape=links.shape[::-1])
    return PathTables(
        count_co_occurrence(matrix, popularity),
        Csr.of(links),
        Csr.of(books_of),
        entity_weights(sizes, *entity_loyalty(matrix, links)),
    )


def entity_weights(sizes: Ints, loyalty: Floats, reads: Floats) -> Floats:
    return np.column_stack([sizes**-0.5, 1 / sizes, loyalty / (reads + sizes / 2)]).astype(np.float32)


def entity_loyalty(matrix: InteractionMatrix, links: sparse.csr_array) -> tuple[Floats, Floats]:
    """Returns each entity's loyalty (the smoothed share of its reads by returning readers) and its read count."""
    visits = matrix.matrix().sign() @ links
    reads, readers = visits.sum(0), visits.sign().sum(0)
    return (reads - readers + 3 * RECOMMENDER.usual_loyalty) / (reads + 3), reads
