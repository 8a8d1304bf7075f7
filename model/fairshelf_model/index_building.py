"""Builds a model's FAISS index, tuning its recall on queries from the library's own readers."""

import numpy as np

from fairshelf_model.library import Interactions
from fairshelf_model.model import Model
from fairshelf_model.recommender.candidates.faiss_index import FaissRetriever
from fairshelf_model.recommender.candidates.retriever import ExactRetriever
from fairshelf_model.recommender.request import NO_BOOKS
from fairshelf_model.recommender.scorer import Scorer

_TRIAL_READERS = 500
_RECALL_BESIDE_PATHS = 0.99
_RECALL_ALONE = 0.999


def build_index(model: Model, interactions: Interactions) -> FaissRetriever:
    recommender, trials = model.recommender, []
    vectors = recommender.embeddings.vectors
    scorer = Scorer(recommender, ExactRetriever(vectors))
    for reader in np.random.default_rng(0).permutation(np.unique(interactions.readers))[:_TRIAL_READERS].tolist():
        history = interactions.of_reader(reader)
        request = scorer.request(model.weigh(history, reader), NO_BOOKS)
        if len(request.liked.books):
            trials.append((request.query.vector, history.had()))
    recall = _RECALL_BESIDE_PATHS if recommender.ranker else _RECALL_ALONE
    return FaissRetriever.build(vectors, trials, recommender.constants.shortlist // 2, recall)
