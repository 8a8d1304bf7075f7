"""Evaluates a model's lists and the baselines' on held-out interactions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Ints, Mask
from fairshelf_model.config import Frozen
from fairshelf_model.evaluation import baselines
from fairshelf_model.evaluation.metrics import Estimate, bands, coverage, popularity_skew, ranking_quality
from fairshelf_model.library import Interactions, Progress
from fairshelf_model.recommender.content_tables import TfIdf
from fairshelf_model.recommender.feedback import LIKED, feedback_weights
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.top_k import top_k

_HISTORY_BANDS = (0, 1, 5, 10, 20, 50)


class Question(NamedTuple):
    """One list to make: for a reader with this history, it should hold the `wanted` books."""

    reader: int
    history: Interactions
    wanted: Interactions


Lister = Callable[[Question, int], Ints]
"""A function that returns a list of the given length."""


class Band(Frozen):
    history: str
    readers: int
    recall: Estimate
    ndcg: Estimate


class MethodResult(Frozen):
    recall: Estimate
    ndcg: Estimate
    coverage: Estimate
    popularity_skew: Estimate
    by_history: list[Band]


class RankingResult(Frozen):
    n: int
    readers: int
    """The number of lists judged. In a replay, a reader counts once for each visit."""
    methods: dict[str, MethodResult]


def wanted(held_out: Interactions) -> Interactions:
    """Returns the relevant interactions: books that the reader read or wanted, and didn't dislike."""
    return held_out[feedback_weights(held_out, 0) > LIKED]


def evaluate_ranking(
    ours: Lister,
    known: Interactions,
    questions: Sequence[Question],
    texts: TfIdf | None,
    listed: Mask,
    n: int,
    progress: Progress,
) -> RankingResult:
    """Asks each method for every list in order. With `texts`, the baselines include item-kNN with TF-IDF."""
    shape = int(known.readers.max(initial=0)) + 1, len(listed)
    matrix = InteractionMatrix.of(known, feedback_weights(known, 0), shape)

    def lister(baseline: baselines.Baseline) -> Lister:
        def make_list(question: Question, count: int) -> Ints:
            history = question.history
            scores = np.where(listed, baseline(history.books[feedback_weights(history, 0) > 0]), np.float32(-np.inf))
            scores[history.had()] = -np.inf
            best = top_k(scores, count)
            return best[np.lexsort((best, -scores[best]))]

        return make_list

    listers = {
        "fairshelf": ours,
        **({"item-kNN + TF-IDF": lister(baselines.knn_with_words(matrix, texts))} if texts else {}),
        "item-kNN": lister(baselines.item_knn(matrix)),
        "popularity": lister(baselines.popularity(matrix)),
    }
    histories, books = [each.history for each in questions], [each.wanted.books for each in questions]
    methods = {}
    for place, (name, make_list) in enumerate(listers.items()):
        progress(f"Lists by {name}", place / len(listers))
        lists = [make_list(question, n) for question in questions]
        recall, ndcg = ranking_quality(lists, books, n).T
        methods[name] = MethodResult(
            recall=Estimate.mean_of(recall),
            ndcg=Estimate.mean_of(ndcg),
            coverage=coverage(lists, max(int(listed.sum()), 1)),
            popularity_skew=popularity_skew(lists, matrix.popularity),
            by_history=[
                Band(
                    history=label,
                    readers=band.sum(),
                    recall=Estimate.mean_of(recall[band]),
                    ndcg=Estimate.mean_of(ndcg[band]),
                )
                for label, band in bands(np.array([len(history) for history in histories]), _HISTORY_BANDS)
            ],
        )
    return RankingResult(n=n, readers=len(questions), methods=methods)
