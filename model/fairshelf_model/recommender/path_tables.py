"""Counts the paths between books into the tables that `Paths` walks."""

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Floats, Ints, Rows, rank_within
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.library import KnowledgeGraph
from fairshelf_model.links import link_matrix
from fairshelf_model.recommender.co_reading import count_co_reading
from fairshelf_model.recommender.likes import Likes
from fairshelf_model.recommender.paths import Paths

_LONGEST_HISTORY = 500
"""A reader's pairs grow as the square of their history, so only the latest books make pairs."""
_BOOKS_OF_ENTITY = 50


def build_paths(likes: Likes, graph: KnowledgeGraph) -> Paths:
    age = likes.offsets[likes.readers + 1] - np.arange(len(likes))
    popularity, likes = likes.popularity, likes[age <= _LONGEST_HISTORY]
    links = link_matrix(graph)
    sizes = np.maximum(graph.entity_sizes(), 1)
    draw = (likes.book_sizes[graph.books] + 1) ** 0.3 / sizes[graph.entities]
    kept = rank_within(graph.entities, -draw) < _BOOKS_OF_ENTITY
    books_of = sparse.csr_array((draw[kept], (graph.entities[kept], graph.books[kept])), shape=links.shape[::-1])
    return Paths(
        count_co_reading(likes, popularity),
        Rows.of(links),
        Rows.of(books_of),
        entity_weights(sizes, *_loyalty(likes, links)),
    )


def entity_weights(sizes: Ints, loyalty: Floats, reads: Floats) -> Floats:
    """(entities, GRAPH)."""
    return np.column_stack([sizes**-0.5, 1 / sizes, loyalty / (reads + sizes / 2)]).astype(np.float32)


def compile_kernels() -> None:
    one = np.zeros(1, np.int32)
    likes = Likes(one, one, np.ones(1, np.float32), (1, 1))
    build_paths(likes, KnowledgeGraph(1, one, one, one, one, one > 0)).follow(
        likes.of_reader(0), one, 1, np.ones(1, bool)
    )


def entity_facts(likes: Likes, graph: KnowledgeGraph) -> list[Floats]:
    """For each book, its entities' loyalty and popularity, with rare entities counting most."""
    links, sizes = link_matrix(graph), np.maximum(graph.entity_sizes(), 1)
    loyalty, reads = _loyalty(likes, links)
    shares = (sizes > 1) / sizes
    return [links @ (shares * fact) / (links @ shares + 1e-9) for fact in (loyalty, np.log1p(reads / sizes))]


def _loyalty(likes: Likes, links: sparse.csr_array) -> tuple[Floats, Floats]:
    """The share of each entity's reads that were a return to it, and those reads."""
    visits = likes.matrix().sign() @ links
    reads, readers = visits.sum(0), visits.sign().sum(0)
    return (reads - readers + 3 * RECOMMENDER.usual_loyalty) / (reads + 3), reads
