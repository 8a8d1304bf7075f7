"""Builds a model's FAISS index, tuning its recall on queries from the library's own readers."""

import numpy as np

from fairshelf_model.library import Interactions
from fairshelf_model.model import Model
from fairshelf_model.recommender.bikagcn.vectors import FoldedIn
from fairshelf_model.recommender.candidates.faiss_index import FaissRetriever

_TRIAL_READERS = 500
_RECALL_BESIDE_PATHS = 0.99
_RECALL_ALONE = 0.999


def build_index(model: Model, interactions: Interactions) -> FaissRetriever:
    embeddings, trials = model.recommender.embeddings, []
    folded = FoldedIn.none(embeddings.vectors)
    for reader in np.random.default_rng(0).permutation(np.unique(interactions.readers))[:_TRIAL_READERS].tolist():
        history = interactions.of_reader(reader)
        liked, _ = model.recommender.latest(model.weigh(history, reader))
        if len(liked.books):
            trials.append((embeddings.query(liked, folded).vector, history.had()))
    recall = _RECALL_BESIDE_PATHS if model.recommender.ranker else _RECALL_ALONE
    return FaissRetriever.build(embeddings.vectors, trials, model.recommender.constants.shortlist // 2, recall)
