"""Counts which books are read soon after which, and retrieves candidates along those links."""

import numpy as np

from fairshelf_model.arrays import Csr, Floats, Ints, offsets_of
from fairshelf_model.kernels import kernel
from fairshelf_model.library import DAY
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.candidates.sparse_sums import best_new, row_sums, strongest_links
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.recommender import Recommender, Tables, TrainingData
from fairshelf_model.recommender.request import Request
from fairshelf_model.top_k import top_k

CHANNELS = ("read_after", "read_before", "read_beside", "readers_after")
"""The measures of a link: the second book was read on a later day, on an earlier one, or on the same one, each weighted
by nearness in the history and normalised by degree; and the plain number of readers who read it on a later day."""
AFTER, BEFORE, BESIDE, READERS_AFTER = range(len(CHANNELS))

_WINDOW = 10
_NEIGHBOURS = 100
_LINKS = 15_000_000


def fit(data: TrainingData) -> Tables:
    matrix = data.matrix[~np.isnan(data.matrix.times)]
    quotas = np.minimum(2 * _WINDOW * matrix.book_sizes, _NEIGHBOURS)
    quotas = np.ceil(quotas * min(_LINKS / max(quotas.sum(), 1), 1)).astype(np.int64)
    edges_of = Csr(offsets_of(matrix.book_sizes), np.argsort(matrix.books, kind="stable"), matrix.weights)
    values = np.empty((quotas.sum(), len(CHANNELS)), np.float32)
    links = Csr(np.zeros(len(quotas) + 1, np.int64), np.empty(len(values), np.int32), values)
    _count(edges_of, matrix.readers, matrix.books, matrix.times // DAY, quotas, links)
    values = values[: links.offsets[-1]]
    return {
        "transition_offsets": links.offsets,
        "transition_books": links.columns[: len(values)],
        "transition_values": values,
        "transition_strengths": values[:, :READERS_AFTER] @ np.array([1, 0.5, 0.5], np.float32),
    }


def links_of(model: Recommender, values: str = "transition_values") -> Csr:
    return Csr(model.tables["transition_offsets"], model.tables["transition_books"], model.tables[values])


def trained_seeds(model: Recommender, seeds: WeightedHistory) -> tuple[Ints, Floats]:
    """Returns the seeds' books and weights, less any book that was added after the links were counted."""
    count = len(model.embeddings.vectors)
    if len(model.popularity) == count:
        return seeds.books, seeds.weights
    return seeds.books[seeds.books < count], seeds.weights[seeds.books < count]


def read_after(model: Recommender, own: Ints, books: Ints, least_readers: float) -> Ints:
    if SOURCE.name not in model.sources:
        return np.full(len(books), -1)
    own = own[own < len(model.embeddings.vectors)]
    floors = np.full(len(own), least_readers, np.float32)
    return strongest_links(own, floors, books, links_of(model), READERS_AFTER, BEFORE, model.paths.scratch.places)


def _retrieve(request: Request, found: Ints, count: int) -> Ints:
    model, scratch = request.model, request.model.paths.scratch
    seeds = trained_seeds(model, request.seeds)
    books, scores = row_sums(*seeds, links_of(model, "transition_strengths"), scratch.sums)
    return best_new(books, scores, found, count, request.allowed, request.withheld, scratch.places)


@kernel(nogil=True)
def _count(edges_of: Csr, readers: Ints, books: Ints, days: Floats, quotas: Ints, links: Csr) -> None:
    """Fills `links`. `edges_of` lists each book's edges, and its values are every edge's weight."""
    sums, strengths = np.zeros((len(quotas), len(CHANNELS)), np.float32), np.empty(len(quotas), np.float32)
    reached, is_reached = np.empty(len(quotas), np.int32), np.zeros(len(quotas), np.bool_)
    for book in range(len(quotas)):
        size, edges = 0, edges_of.columns[edges_of.offsets[book] : edges_of.offsets[book + 1]]
        for edge in edges:
            for near in range(max(edge - _WINDOW, 0), min(edge + _WINDOW + 1, len(books))):
                if near == edge or readers[near] != readers[edge]:
                    continue
                other = books[near]
                if not is_reached[other]:
                    reached[size], is_reached[other] = other, True
                    size += 1
                channel = BESIDE if days[near] == days[edge] else AFTER if near > edge else BEFORE
                degrees = len(edges) ** 0.5 * (edges_of.offsets[other + 1] - edges_of.offsets[other]) ** 0.3
                sums[other, channel] += edges_of.values[edge] * edges_of.values[near] / abs(near - edge) / degrees
                sums[other, READERS_AFTER] += channel == AFTER
        for place, other in enumerate(reached[:size]):
            strengths[place] = sums[other, AFTER] + sums[other, BEFORE] + sums[other, BESIDE]
        link = links.offsets[book]
        for place in top_k(strengths[:size], quotas[book]):
            links.columns[link] = reached[place]
            for channel in range(len(CHANNELS)):
                links.values[link, channel] = sums[reached[place], channel]
            link += 1
        links.offsets[book + 1] = link
        for other in reached[:size]:
            is_reached[other] = False
            for channel in range(len(CHANNELS)):
                sums[other, channel] = 0


SOURCE = Source("transitions", 0.125, _retrieve, fit, needs_dates=True)
