"""Features of a book alone. They are computed at training, and stored in a table."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, sum_by
from fairshelf_model.graph_matrix import link_matrix
from fairshelf_model.library import DAY
from fairshelf_model.recommender.candidates.co_occurrence import ONE_STEP
from fairshelf_model.recommender.candidates.path_tables import entity_loyalty
from fairshelf_model.recommender.ranking.features.feature import Feature
from fairshelf_model.recommender.recommender import TrainingData
from fairshelf_model.trending import present

_SAMPLE = 1000


class BookFeature(NamedTuple):
    feature: Feature
    compute: Callable[[TrainingData], Floats]
    if_unread: Callable[[Floats, Floats], Floats | float] = lambda *_: 0
    """Computes the value for folded-in books, from the trained values and the books' counts of shared entities."""
    needs_dates: bool = False


def _median(trained: Floats, _: Floats) -> float:
    return float(np.median(trained[:: len(trained) // _SAMPLE + 1]))


def _shared_entities(data: TrainingData) -> Floats:
    return np.log1p(np.bincount(data.graph.shared().books, minlength=data.graph.book_count))


def _reader_size(data: TrainingData) -> Floats:
    """Returns the mean log history size of each book's readers, shrunk towards the library's mean."""
    matrix = data.matrix
    sizes = np.log1p(matrix.reader_sizes[matrix.readers])
    totals: Floats = sum_by(matrix.books, sizes, matrix.shape[1]) + sizes.sum() / max(len(matrix), 1)
    return totals / (matrix.book_sizes + 1)


def _incoming_links(data: TrainingData) -> Floats:
    links = data.paths.co_read
    return np.log1p(sum_by(links.columns, links.values[:, ONE_STEP], data.graph.book_count))


def _strongest_link(data: TrainingData) -> Floats:
    strongest = np.zeros(data.graph.book_count, np.float32)
    np.maximum.at(strongest, data.paths.co_read.columns, data.paths.co_read.values[:, ONE_STEP])
    return np.sqrt(strongest)


def _days_since_first_read(data: TrainingData) -> Floats:
    """Returns the logarithm of how long each book has been in use, which tells a new arrival from an unwanted book."""
    dated = data.matrix[~np.isnan(data.matrix.times)]
    first = np.full(data.graph.book_count, now := present(dated.times))
    np.minimum.at(first, dated.books, dated.times)
    ages: Floats = np.log1p((now - first) / DAY)
    return ages


def _age_of_reads(data: TrainingData) -> Floats:
    """Returns the mean log age of each book's reads, less the library's. It is low for a book on the rise."""
    dated = data.matrix[~np.isnan(data.matrix.times)]
    ages = np.log1p(np.maximum(present(dated.times) - dated.times, 0) / DAY)
    totals: Floats = sum_by(dated.books, ages - ages.sum() / max(len(ages), 1), data.graph.book_count)
    return totals / (dated.book_sizes + 2)


def _of_entities(data: TrainingData, by_loyalty: bool) -> Floats:
    """Returns the mean loyalty or log popularity of each book's shared entities, weighting small ones most."""
    links, sizes = link_matrix(data.graph), np.maximum(data.graph.entity_sizes(), 1)
    loyalty, reads = entity_loyalty(data.matrix, links)
    shares = (sizes > 1) / sizes
    means: Floats = links @ (shares * (loyalty if by_loyalty else np.log1p(reads / sizes))) / (links @ shares + 1e-9)
    return means


BOOK_FEATURES = {
    each.feature.name: each
    for each in (
        BookFeature(Feature("popularity"), lambda data: np.log1p(data.matrix.popularity)),
        BookFeature(Feature("quality", initial_weight=0.3), lambda data: data.quality),
        BookFeature(Feature("entities"), _shared_entities, lambda _, shared: np.log1p(shared)),
        BookFeature(Feature("reader_size"), _reader_size, _median),
        BookFeature(Feature("incoming_links"), _incoming_links),
        BookFeature(Feature("strongest_link"), _strongest_link),
        BookFeature(Feature("entity_loyalty"), partial(_of_entities, by_loyalty=True), _median),
        BookFeature(Feature("entity_popularity"), partial(_of_entities, by_loyalty=False), _median),
        BookFeature(Feature("days_since_first_read"), _days_since_first_read, needs_dates=True),
        BookFeature(Feature("age_of_reads"), _age_of_reads, needs_dates=True),
    )
}


def book_features(data: TrainingData) -> Floats:
    return np.column_stack([each.compute(data) for each in BOOK_FEATURES.values()]).astype(np.float32)


def unread_book_features(names: Sequence[str], trained: Floats, shared_entities: Floats) -> Floats:
    """Returns feature rows for unread books. `names` are the columns of the `trained` table."""
    rows = np.empty((len(shared_entities), len(names)), np.float32)
    for column, name in enumerate(names):
        rows[:, column] = BOOK_FEATURES[name].if_unread(trained[:, column], shared_entities)
    return rows
