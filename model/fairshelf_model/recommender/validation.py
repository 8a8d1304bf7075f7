"""Validates a recommender and the baselines on the same held-out reads."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.evaluation import baselines
from fairshelf_model.evaluation.metrics import ranking_quality
from fairshelf_model.recommender.bikagcn.embeddings import Embeddings
from fairshelf_model.recommender.candidates.retriever import ExactRetriever
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.recommender.recommender import Recommender
from fairshelf_model.recommender.scorer import Scorer, best_allowed
from fairshelf_model.report import RankingReport

_MOST_JUDGES = 1000
_SHARE_OF_JUDGES = 0.2
_DEPTH = 20


@dataclass(frozen=True)
class Fold:
    """A recommender trained on the `known` edges, with the edges held out from it."""

    recommender: Recommender
    known: InteractionMatrix
    held_out: InteractionMatrix

    def scorer(self) -> Scorer:
        return Scorer(self.recommender, ExactRetriever(self.recommender.embeddings.vectors))

    def unread(self, reader: int) -> Mask:
        allowed = np.ones(self.known.shape[1], bool)
        allowed[self.known.of_reader(reader).books] = False
        return allowed

    def with_embeddings(self, embeddings: Embeddings) -> Self:
        return replace(self, recommender=replace(self.recommender, embeddings=embeddings))


def shuffled_readers(held_out: InteractionMatrix) -> Ints:
    """Returns the readers who have a held-out read, in a fixed random order."""
    return np.random.default_rng(0).permutation(np.flatnonzero(held_out.reader_sizes))


def choose_judges(held_out: InteractionMatrix) -> Ints:
    """Returns the judges: the validation readers, whose lists the ranker is never fitted on.

    They come from the end of the shuffled order, since the network's schedule is chosen on readers from its start.
    """
    readers = shuffled_readers(held_out)[::-1]
    return readers[: min(round(_SHARE_OF_JUDGES * len(readers)), _MOST_JUDGES)]


def validate(fold: Fold, judges: Ints, curve: list[float]) -> RankingReport:
    if not len(judges):
        return RankingReport()
    ours = _of_model(fold, judges)
    popular, knn = (_of_baseline(fold, judges, make(fold.known)) for make in (baselines.popularity, baselines.item_knn))
    return RankingReport(
        readers=len(judges),
        recall=ours[:, 0].mean(),
        ndcg=ours[:, 1].mean(),
        popular_recall=popular[:, 0].mean(),
        popular_ndcg=popular[:, 1].mean(),
        knn_recall=knn[:, 0].mean(),
        knn_ndcg=knn[:, 1].mean(),
        standard_error=max((ours - other)[:, 0].std() for other in (popular, knn)) / len(judges) ** 0.5,
        curve=curve,
    )


def recall_of(fold: Fold, judges: Ints) -> float | None:
    return float(_of_model(fold, judges)[:, 0].mean()) if len(judges) else None


def _of_model(fold: Fold, judges: Ints) -> Floats:
    scorer = fold.scorer()
    lists = [scorer.recommend(fold.known.of_reader(reader), fold.unread(reader), _DEPTH).books for reader in judges]
    return _quality(fold, judges, lists)


def _of_baseline(fold: Fold, judges: Ints, score: baselines.Baseline) -> Floats:
    lists = [
        best_allowed(score(fold.known.of_reader(reader).books), fold.unread(reader), _DEPTH).books for reader in judges
    ]
    return _quality(fold, judges, lists)


def _quality(fold: Fold, judges: Ints, lists: list[Ints]) -> Floats:
    return ranking_quality(lists, [fold.held_out.of_reader(reader).books for reader in judges], _DEPTH)
