"""Counts which books are read together, into each book's strongest neighbours and the CO_READING channels."""

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Floats, Ints, Rows
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.largest import largest
from fairshelf_model.recommender.likes import Likes
from fairshelf_model.recommender.paths import CO_READING

_NEIGHBOURS = 200
_LINKS = 30_000_000
_LINKS_PER_READ = 3
"""Past the larger of these two budgets, little-read books keep fewer neighbours."""
_STEPPING_STONES = 20
_SECOND_STEP = 0.3
_REGRESSION_PENALTY = 20.0
_REGRESSION_SWEEPS = 2


def count_co_reading(likes: Likes, popularity: Floats) -> Rows:
    reader_sizes = np.maximum(likes.reader_sizes, 1).astype(np.float32)[likes.readers]
    book_sizes = np.maximum(likes.book_sizes, 1).astype(np.float32)[likes.books]

    def by_book(weights: Floats) -> Rows:
        return Rows.of(sparse.csr_array((weights, (likes.books, likes.readers)), likes.shape[::-1]))

    readers_of = by_book(likes.liking * book_sizes**-0.5)
    onward = np.column_stack([likes.liking * reader_sizes**-0.5 * book_sizes**-0.3, likes.liking / reader_sizes])
    books_of = Rows(likes.offsets, likes.books.astype(np.int32), onward)

    def strongest(room: Ints, stones: Rows) -> Rows:
        links = Rows(
            np.zeros(len(room) + 1, np.int64),
            np.empty(room.sum(), np.int32),
            np.empty((room.sum(), len(CO_READING)), np.float32),
        )
        _count(readers_of, books_of, stones, popularity.astype(np.float64) + RECOMMENDER.share_damping, room, links)
        return Rows(links.offsets, links.columns[: links.offsets[-1]], links.values[: links.offsets[-1]])

    worth = np.sqrt(likes.book_sizes)
    budget = max(_LINKS, _LINKS_PER_READ * len(likes))
    room = np.minimum(np.ceil(budget * worth / max(worth.sum(), 1)), _NEIGHBOURS).astype(np.int64)
    no_stones = Rows(np.zeros(len(room) + 1, np.int64), np.zeros(0, np.int32), np.zeros((0, 1), np.float32))
    links = strongest(room, strongest(np.minimum(room, _STEPPING_STONES), no_stones))
    _fill_regression(links, by_book(likes.liking * reader_sizes**-0.25), likes.shape[0])
    return links


@kernel(nogil=True)
def _count(readers_of: Rows, books_of: Rows, stones: Rows, damped_popularity: Floats, room: Ints, links: Rows) -> None:
    """Fills `links`, but for the last channel. A second step goes through `stones`."""
    sums = np.zeros((len(room), 4), np.float32)
    met, strengths = np.empty(len(room) + 1, np.int32), np.empty(len(room), np.float32)
    for book in range(len(room)):
        met_count = 0
        for edge in range(readers_of.offsets[book], readers_of.offsets[book + 1]):
            reader = readers_of.columns[edge]
            for step in range(books_of.offsets[reader], books_of.offsets[reader + 1]):
                other = books_of.columns[step]
                met[met_count] = other
                met_count += sums[other, 2] == 0
                sums[other, 0] += readers_of.values[edge] * books_of.values[step, 0]
                sums[other, 2] += 1
                sums[other, 3] += books_of.values[step, 1]
        for first in range(stones.offsets[book], stones.offsets[book + 1]):
            stone = stones.columns[first]
            for second in range(stones.offsets[stone], stones.offsets[stone + 1]):
                other = stones.columns[second]
                met[met_count] = other
                met_count += sums[other, 1] + sums[other, 2] == 0
                sums[other, 1] += _SECOND_STEP * stones.values[first, 0] * stones.values[second, 0]

        for place in range(met_count):
            strengths[place] = -np.inf if met[place] == book else sums[met[place], 0] + sums[met[place], 1]
        link = links.offsets[book]
        for place in largest(strengths[:met_count], room[book]):
            other = links.columns[link] = met[place]
            links.values[link, 0], links.values[link, 1] = sums[other, 0], sums[other, 1]
            links.values[link, 2] = sums[other, 2] / damped_popularity[book]
            links.values[link, 3] = sums[other, 3] / (readers_of.offsets[book + 1] - readers_of.offsets[book])
            link += 1
        links.offsets[book + 1] = link
        for other in met[:met_count]:
            for channel in range(4):
                sums[other, channel] = 0


def _fill_regression(links: Rows, readers_of: Rows, reader_count: int) -> None:
    count = len(links.offsets) - 1
    by_target = sparse.csr_array((np.arange(len(links.columns)), links.columns, links.offsets), (count, count)).tocsc()
    sources = Rows.of(by_target)
    sources.values[:] = 0
    regress(sources, readers_of, _REGRESSION_PENALTY, _REGRESSION_SWEEPS, np.zeros(reader_count, np.float32))
    links.values[by_target.data, -1] = sources.values


@kernel(nogil=True, fastmath=True)
def regress(sources: Rows, readers: Rows, penalty: float, sweeps: int, residuals: Floats) -> None:
    """Ridge regression of each book's readers on those of its sources, by coordinate descent.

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
