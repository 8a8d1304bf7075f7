"""The shortlists that the ranker is fitted on, made by the same sources and features that serve a request."""

from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.propagation import tensor
from fairshelf_model.recommender.bikagcn.batch_retrieval import exact_top_k
from fairshelf_model.recommender.candidates import nearest
from fairshelf_model.recommender.candidates.retriever import ExactRetriever
from fairshelf_model.recommender.folds import Case, Fold
from fairshelf_model.recommender.ranking.features.groups import FeatureExtractor, all_features
from fairshelf_model.recommender.recommender import Recommender
from fairshelf_model.recommender.request import NO_BOOKS
from fairshelf_model.recommender.scorer import Scorer
from fairshelf_model.recommender.validation import scorer_for

_MOST_READERS = 20_000
_MOST_VISITS = 15_000
_WIDEST = 128
"""A longer shortlist keeps its held-out books and a random sample of the rest."""
_GAIN_POWER = 6
"""A book's gain is its feedback weight, capped at one, to this power.

A lukewarm book still shows what a reader reads, but the ranker should aim at the books that they like.
"""


class TrainingLists(NamedTuple):
    inputs: Floats
    """The feature values, with shape (lists, candidates, features)."""
    gains: Floats
    present: Floats
    """One for a candidate, and zero where a short list is padded."""


class _Retrieved(NamedTuple):
    """Stands in for the index, and returns one reader's results from a batched search."""

    books: Ints

    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        return self.books[allowed[self.books]]


def training_lists(model: Recommender, fold: Fold, readers: Ints) -> TrainingLists:
    """Returns the shortlists of these readers that contain a held-out book."""
    cases = fold.cases(readers, _MOST_VISITS if fold.loans else _MOST_READERS)
    scorer, shortlist, book_count = scorer_for(model, fold, cases), model.constants.shortlist, fold.edges.shape[1]
    extract = FeatureExtractor([each.name for each in all_features(bool(model.contents))], model.book_feature_names)
    width = min(sum(int(share * shortlist) for share in model.sources.values()), _WIDEST)
    inputs = np.zeros((len(cases), width, len(extract.names)), np.float32)
    gains, present = np.zeros((2, len(cases), width), np.float32)
    random, filled = np.random.default_rng(0), 0
    for case, books in zip(cases, _nearest(model, cases), strict=True):
        request = scorer.request(case.history, case.unread(book_count))._replace(retriever=_Retrieved(books))
        candidates, wanted = scorer.candidates(request, shortlist), case.wanted
        found = (candidates.books[:, None] == wanted.books) @ np.minimum(wanted.weights, 1) ** _GAIN_POWER
        if found.any():
            kept = np.sort(np.argsort(random.random(len(found)) - (found > 0))[:width])
            inputs[filled, : len(kept)] = extract(request, candidates).T[kept]
            gains[filled, : len(kept)] = found[kept] / np.sqrt(len(wanted.books))
            present[filled, : len(kept)] = 1
            filled += 1
    return TrainingLists(inputs[:filled], gains[:filled], present[:filled])


def _nearest(model: Recommender, cases: list[Case]) -> Ints:
    """Searches for every case at once, which is many times faster than for one at a time."""
    if not cases:
        return np.zeros((0, 0), np.int32)
    scorer = Scorer(model, ExactRetriever(model.embeddings.vectors))
    queries = np.stack([scorer.request(case.history, NO_BOOKS).query.vector for case in cases])
    depth = int(nearest.SOURCE.share * model.constants.shortlist)
    return exact_top_k(tensor(queries), tensor(model.embeddings.vectors), [case.history.books for case in cases], depth)
