"""Evaluates a model's lists and the baselines' on held-out interactions."""

from collections.abc import Callable

import numpy as np

from fairshelf_model.arrays import Ints, Mask
from fairshelf_model.config import Frozen
from fairshelf_model.evaluation import baselines
from fairshelf_model.evaluation.metrics import Estimate, bands, coverage, popularity_skew, ranking_quality
from fairshelf_model.library import Interactions, Progress
from fairshelf_model.recommender.feedback import LIKED, feedback_weights
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.top_k import top_k

Lister = Callable[[int, Interactions, int], Ints]
"""A function that takes a reader, their history and a length, and returns their list."""

_HISTORY_BANDS = (0, 1, 5, 10, 20, 50)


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
    methods: dict[str, MethodResult]


def wanted(held_out: Interactions) -> Interactions:
    """Returns the relevant interactions: books that the reader read or wanted, and didn't dislike."""
    return held_out[feedback_weights(held_out, 0) > LIKED]


def evaluate_ranking(
    ours: Lister, known: Interactions, targets: Interactions, readers: Ints, listed: Mask, n: int, progress: Progress
) -> RankingResult:
    matrix = InteractionMatrix.of(
        known, feedback_weights(known, 0), (int(max(known.readers.max(initial=0), readers.max())) + 1, len(listed))
    )

    def lister(baseline: baselines.Baseline) -> Lister:
        def make_list(reader: int, history: Interactions, count: int) -> Ints:
            scores = np.where(listed, baseline(matrix.of_reader(reader).books), np.float32(-np.inf))
            scores[history.had()] = -np.inf
            best = top_k(scores, count)
            return best[np.lexsort((best, -scores[best]))]

        return make_list

    listers = {
        "fairshelf": ours,
        "item-kNN": lister(baselines.item_knn(matrix)),
        "popularity": lister(baselines.popularity(matrix)),
    }
    histories = [known.of_reader(reader) for reader in readers]
    books = [targets.of_reader(reader).books for reader in readers]
    methods = {}
    for place, (name, make_list) in enumerate(listers.items()):
        progress(f"Lists by {name}", place / len(listers))
        lists = [make_list(reader, history, n) for reader, history in zip(readers.tolist(), histories, strict=True)]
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
    return RankingResult(n=n, readers=len(readers), methods=methods)
