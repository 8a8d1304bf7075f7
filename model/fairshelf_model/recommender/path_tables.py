"""Counts the paths between books into the tables that `Paths` walks."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Floats, Ints, Rows, rank_within
from fairshelf_model.library import KnowledgeGraph
from fairshelf_model.links import link_matrix
from fairshelf_model.recommender.kernels import mark_largest, regress
from fairshelf_model.recommender.likes import Likes
from fairshelf_model.recommender.paths import SHARE_DAMPING, Paths

USUAL_LOYALTY = 0.1
_NEIGHBOURS = 200
_STEPPING_STONES = 20
_SECOND_STEP = 0.3
_LONGEST_HISTORY = 500
"""A reader's pairs grow as the square of their history, so only the latest books make pairs."""
_PAIRS_AT_ONCE = 20_000_000
_BOOKS_OF_ENTITY = 50
_REGRESSION_PENALTY = 20.0
_REGRESSION_SWEEPS = 2


def build_paths(likes: Likes, graph: KnowledgeGraph) -> Paths:
    age = likes.offsets[likes.readers + 1] - np.arange(len(likes))
    popularity, likes = likes.popularity, likes[age <= _LONGEST_HISTORY]
    links = link_matrix(graph)
    sizes = np.maximum(graph.entity_sizes(), 1)
    draw = (likes.book_sizes[graph.books] + 1) ** 0.3 / sizes[graph.entities]
    kept = rank_within(graph.entities, -draw) < _BOOKS_OF_ENTITY
    books_of = sparse.csr_array((draw[kept], (graph.entities[kept], graph.books[kept])), shape=links.shape[::-1])
    return Paths(
        _co_reading(likes, popularity),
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
    return (reads - readers + 3 * USUAL_LOYALTY) / (reads + 3), reads


def _co_reading(likes: Likes, popularity: Floats) -> Rows:
    reads = likes.matrix()
    reader_sizes = np.maximum(likes.reader_sizes, 1).astype(np.float32)
    book_sizes = np.maximum(likes.book_sizes, 1).astype(np.float32)
    readers_of = reads.T.tocsr().sign()

    def scaled(reader_power: float, book_power: float) -> sparse.csr_array:
        weights = likes.liking * reader_sizes[likes.readers] ** reader_power * book_sizes[likes.books] ** book_power
        return Likes(likes.readers, likes.books, weights, likes.shape).matrix()

    # Books go through in blocks, since all their pairs would not fit in memory.
    pairs = np.cumsum(readers_of @ reader_sizes, dtype=np.int64)
    cuts = [0, *(np.flatnonzero(np.diff(pairs // _PAIRS_AT_ONCE)) + 1), likes.shape[1]]
    blocks = [slice(start, end) for start, end in pairwise(cuts)]
    sources, targets = scaled(0, -0.5).T.tocsr(), scaled(-0.5, -0.3)
    direct = sparse.vstack([_strongest(sources[block] @ targets, _NEIGHBOURS, block.start) for block in blocks], "csr")
    stones = _strongest(direct, _STEPPING_STONES)
    twice = _SECOND_STEP * (stones @ stones)
    pattern = _strongest(direct + twice, _NEIGHBOURS)
    pattern.sort_indices()

    def counted(matrix: sparse.csr_array) -> Floats:
        return np.concatenate([_values_at(pattern[block], readers_of[block] @ matrix) for block in blocks])

    source_sizes = np.repeat(book_sizes, np.diff(pattern.indptr))
    channels = [
        _values_at(pattern, direct),
        _values_at(pattern, twice),
        counted(reads.sign()) / np.repeat(popularity + SHARE_DAMPING, np.diff(pattern.indptr)),
        counted(scaled(-1, 0)) / source_sizes,
        _regression(pattern, scaled(-0.25, 0)),
    ]
    return Rows.of(pattern)._replace(values=np.column_stack(channels).astype(np.float32, copy=False))


def _regression(pattern: sparse.csr_array, reads: sparse.csr_array) -> Floats:
    by_target = pattern.T.tocsr()
    sources = Rows.of(by_target)
    sources.values[:] = 0
    residuals = np.zeros(reads.shape[0], np.float32)
    regress(sources, Rows.of(reads.T.tocsr()), _REGRESSION_PENALTY, _REGRESSION_SWEEPS, residuals)
    by_target.data = sources.values
    return by_target.T.tocsr().data


def _strongest(matrix: sparse.csr_array, count: int, first_book: int = 0) -> sparse.csr_array:
    """The `count` largest entries of each book's row, other than the book itself."""
    rows = Rows.of(matrix)
    books = np.repeat(np.arange(matrix.shape[0], dtype=np.int32) + first_book, np.diff(rows.offsets))
    rows.values[rows.columns == books] = -np.inf
    marks = np.zeros(len(books), bool)
    mark_largest(rows, count, marks)
    cells = books[marks] - first_book, rows.columns[marks]
    return sparse.csr_array((rows.values[marks], cells), shape=matrix.shape)


def _values_at(pattern: sparse.csr_array, matrix: sparse.csr_array) -> Floats:
    """The matrix's value at each of the pattern's entries, zeros included."""
    found = pattern.sign().multiply(matrix)
    found.sort_indices()
    # Adding the pattern as an imaginary part keeps an entry where the matrix has none.
    values: Floats = (found + 1j * pattern).data.real
    return values
