"""The shortlists that the ranker is fitted on, made by the same sources and features that serve a request."""

from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.propagation import tensor
from fairshelf_model.recommender.bikagcn.batch_retrieval import exact_top_k
from fairshelf_model.recommender.candidates import nearest
from fairshelf_model.recommender.ranking.features.groups import FeatureExtractor, all_features
from fairshelf_model.recommender.request import NO_BOOKS
from fairshelf_model.recommender.validation import Fold, shuffled_readers

_MOST_READERS = 20_000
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


def training_lists(fold: Fold, judges: Ints) -> TrainingLists:
    """Returns the shortlists that contain a held-out book, for readers other than the validation `judges`."""
    model, scorer, readers = fold.recommender, fold.scorer(), shuffled_readers(fold.held_out)
    readers, shortlist = readers[~np.isin(readers, judges)][:_MOST_READERS], model.constants.shortlist
    extract = FeatureExtractor([feature.name for feature in all_features()], model.book_feature_names)
    width = sum(int(share * shortlist) for share in model.sources.values())
    inputs = np.zeros((len(readers), width, len(extract.names)), np.float32)
    gains, present = np.zeros((2, len(readers), width), np.float32)
    if not len(readers):
        return TrainingLists(inputs, gains, present)
    # Each mask is as long as the catalogue, so it is made only when its reader's turn comes.
    requests, filled = [scorer.request(fold.known.of_reader(reader), NO_BOOKS) for reader in readers], 0
    queries, depth = np.stack([request.query.vector for request in requests]), int(nearest.SOURCE.share * shortlist)
    retrieved = exact_top_k(tensor(queries), tensor(model.embeddings.vectors), fold.known, readers, depth)
    for reader, request, books in zip(readers, requests, retrieved, strict=True):
        request = request._replace(allowed=fold.unread(reader), retriever=_Retrieved(books))
        candidates, wanted = scorer.candidates(request, shortlist), fold.held_out.of_reader(reader)
        found = (candidates.books[:, None] == wanted.books) @ np.minimum(wanted.weights, 1) ** _GAIN_POWER
        if found.any():
            inputs[filled, : len(found)] = extract(request, candidates).T
            gains[filled, : len(found)] = found / np.sqrt(len(wanted.books))
            present[filled, : len(found)] = 1
            filled += 1
    return TrainingLists(inputs[:filled], gains[:filled], present[:filled])
