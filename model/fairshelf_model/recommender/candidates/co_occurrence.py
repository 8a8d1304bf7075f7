"""Counts which books are read together, and keeps each book's strongest links with several measures of each."""

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Csr, Floats, Ints
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.top_k import top_k

CHANNELS = ("co_read", "co_read_twice", "co_read_share", "co_read_walk", "regression")
"""The measures of a link: degree-normalised co-reading; two such steps; the share of the first book's readers who read
the second; the chance that a random walk goes there; and the link's weight in a sparse EASE."""
ONE_STEP, TWO_STEPS, SHARE, WALK, REGRESSION = range(len(CHANNELS))

_NEIGHBOURS = 200
_LINKS = 30_000_000
_LINKS_PER_READ = 3
"""The link budget is the larger of these two. Beyond it, little-read books keep fewer neighbours."""
_FIRST_STEPS = 20
_SECOND_STEP = 0.3
_REGRESSION_PENALTY = 20.0
_REGRESSION_SWEEPS = 2


def count_co_occurrence(matrix: InteractionMatrix, popularity: Floats) -> Csr:
    reader_sizes = np.maximum(matrix.reader_sizes, 1).astype(np.float32)[matrix.readers]
    book_sizes = np.maximum(matrix.book_sizes, 1).astype(np.float32)[matrix.books]

    def by_book(weights: Floats) -> Csr:
        return Csr.of(sparse.csr_array((weights, (matrix.books, matrix.readers)), matrix.shape[::-1]))

    readers_of = by_book(matrix.weights * book_sizes**-0.5)
    onward = np.column_stack([matrix.weights * reader_sizes**-0.5 * book_sizes**-0.3, matrix.weights / reader_sizes])
    books_of = Csr(matrix.offsets, matrix.books.astype(np.int32), onward)

    def strongest(quotas: Ints, first_steps: Csr) -> Csr:
        links = Csr(
            np.zeros(len(quotas) + 1, np.int64),
            np.empty(quotas.sum(), np.int32),
            np.empty((quotas.sum(), len(CHANNELS)), np.float32),
        )
        _count(
            readers_of, books_of, first_steps, popularity.astype(np.float64) + RECOMMENDER.share_damping, quotas, links
        )
        return Csr(links.offsets, links.columns[: links.offsets[-1]], links.values[: links.offsets[-1]])

    budget_weights = np.sqrt(matrix.book_sizes)
    budget = max(_LINKS, _LINKS_PER_READ * len(matrix))
    quotas = np.minimum(np.ceil(budget * budget_weights / max(budget_weights.sum(), 1)), _NEIGHBOURS).astype(np.int64)
    no_steps = Csr(np.zeros(len(quotas) + 1, np.int64), np.zeros(0, np.int32), np.zeros((0, 1), np.float32))
    links = strongest(quotas, strongest(np.minimum(quotas, _FIRST_STEPS), no_steps))
    _fill_regression(links, by_book(matrix.weights * reader_sizes**-0.25), matrix.shape[0])
    return links


@kernel(nogil=True)
def _count(
    readers_of: Csr, books_of: Csr, first_steps: Csr, damped_popularity: Floats, quotas: Ints, links: Csr
) -> None:
    """Fills every channel of `links` except the last. Two-step paths follow the links in `first_steps`."""
    sums = np.zeros((len(quotas), REGRESSION), np.float32)
    reached, strengths = np.empty(len(quotas) + 1, np.int32), np.empty(len(quotas), np.float32)
    for book in range(len(quotas)):
        reached_count = 0
        for edge in range(readers_of.offsets[book], readers_of.offsets[book + 1]):
            reader = readers_of.columns[edge]
            for step in range(books_of.offsets[reader], books_of.offsets[reader + 1]):
                other = books_of.columns[step]
                reached[reached_count] = other
                reached_count += sums[other, SHARE] == 0
                sums[other, ONE_STEP] += readers_of.values[edge] * books_of.values[step, 0]
                sums[other, SHARE] += 1
                sums[other, WALK] += books_of.values[step, 1]
        for first in range(first_steps.offsets[book], first_steps.offsets[book + 1]):
            middle = first_steps.columns[first]
            for second in range(first_steps.offsets[middle], first_steps.offsets[middle + 1]):
                other = first_steps.columns[second]
                reached[reached_count] = other
                reached_count += sums[other, TWO_STEPS] + sums[other, SHARE] == 0
                sums[other, TWO_STEPS] += (
                    _SECOND_STEP * first_steps.values[first, ONE_STEP] * first_steps.values[second, ONE_STEP]
                )

        for place in range(reached_count):
            strengths[place] = (
                -np.inf if reached[place] == book else sums[reached[place], ONE_STEP] + sums[reached[place], TWO_STEPS]
            )
        link = links.offsets[book]
        for place in top_k(strengths[:reached_count], quotas[book]):
            other = links.columns[link] = reached[place]
            links.values[link, ONE_STEP], links.values[link, TWO_STEPS] = sums[other, ONE_STEP], sums[other, TWO_STEPS]
            links.values[link, SHARE] = sums[other, SHARE] / damped_popularity[book]
            links.values[link, WALK] = sums[other, WALK] / (readers_of.offsets[book + 1] - readers_of.offsets[book])
            link += 1
        links.offsets[book + 1] = link
        for other in reached[:reached_count]:
            for channel in range(REGRESSION):
                sums[other, channel] = 0


def _fill_regression(links: Csr, readers_of: Csr, reader_count: int) -> None:
    count = len(links.offsets) - 1
    by_target = sparse.csr_array((np.arange(len(links.columns)), links.columns, links.offsets), (count, count)).tocsc()
    sources = Csr.of(by_target)
    sources.values[:] = 0
    regress(sources, readers_of, _REGRESSION_PENALTY, _REGRESSION_SWEEPS, np.zeros(reader_count, np.float32))
    links.values[by_target.data, REGRESSION] = sources.values


@kernel(nogil=True, fastmath=True)
def regress(sources: Csr, readers: Csr, penalty: float, sweeps: int, residuals: Floats) -> None:
    """Fits a ridge regression of each book's readers on those of its source books, by coordinate descent.

    This is EASE on a fixed sparse pattern. It fills `sources.values`, which start at zero.
    """
    for book in range(len(sources.offsets) - 1):
        first, last = sources.offsets[book], sources.offsets[book + 1]
        for edge in range(readers.offsets[book], readers.offsets[book + 1]):
            residuals[readers.columns[edge]] = readers.values[edge]
        for _ in range(sweeps):
            for link in range(first, last):
                start, end = readers.offsets[sources.columns[link]], readers.offsets[sources.columns[link] + 1]
                slope, curvature = -penalty * sources.values[link], penalty
                for edge in range(start, end):
                    slope += residuals[readers.columns[edge]] * readers.values[edge]
                    curvature += readers.values[edge] * readers.values[edge]
                step = slope / curvature
                sources.values[link] += step
                for edge in range(start, end):
                    residuals[readers.columns[edge]] -= step * readers.values[edge]
        for link in range(first, last + 1):
            source = sources.columns[link] if link < last else book
            for edge in range(readers.offsets[source], readers.offsets[source + 1]):
                residuals[readers.columns[edge]] = 0
