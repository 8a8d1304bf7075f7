"""Validates a recommender and the baselines on the same held-out reads."""

from collections.abc import Iterator
from dataclasses import dataclass

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.evaluation import baselines
from fairshelf_model.evaluation.metrics import ranking_quality
from fairshelf_model.recommender.candidates.retriever import ExactRetriever
from fairshelf_model.recommender.folds import Case, Fold
from fairshelf_model.recommender.recommender import Recommender
from fairshelf_model.recommender.scorer import Scorer, best_allowed
from fairshelf_model.report import RankingReport
from fairshelf_model.trending import RecentReads

_MOST_JUDGES = 1000
_SHARE_OF_JUDGES = 0.2
_DEPTH = 20


@dataclass(frozen=True)
class _Replay:
    """Gives each list in turn the trending scores of its own day."""

    scores: Iterator[RecentReads]

    def recent(self) -> RecentReads:
        return next(self.scores)


def scorer_for(model: Recommender, fold: Fold, cases: list[Case]) -> Scorer:
    """Returns a scorer that must be asked once for each of `cases`, in order."""
    return Scorer(model, ExactRetriever(model.embeddings.vectors), trending=_Replay(fold.trending_at(cases)))


def choose_judges(fold: Fold) -> Ints:
    """Returns the judges: the validation readers, whose lists the ranker that they judge is not fitted on.

    They come from the end of the shuffled order, since the network's schedule is chosen on readers from its start.
    """
    return fold.readers[::-1][: min(round(_SHARE_OF_JUDGES * len(fold.readers)), _MOST_JUDGES)]


def validate(model: Recommender, fold: Fold, judges: Ints, curve: list[float]) -> RankingReport:
    if not len(judges):
        return RankingReport()
    cases = fold.cases(judges, _MOST_JUDGES)
    ours, popular = _of_model(model, fold, cases), _of_baseline(baselines.popularity(fold.known), fold, cases)
    peer = (
        baselines.knn_with_words(fold.known, model.contents.texts) if model.contents else baselines.item_knn(fold.known)
    )
    knn = _of_baseline(peer, fold, cases)
    return RankingReport(
        split="time" if fold.loans else "random",
        fade_days=model.constants.fade_days,
        readers=len(judges),
        recall=ours[:, 0].mean(),
        ndcg=ours[:, 1].mean(),
        popular_recall=popular[:, 0].mean(),
        popular_ndcg=popular[:, 1].mean(),
        knn_recall=knn[:, 0].mean(),
        knn_ndcg=knn[:, 1].mean(),
        standard_error=max((ours - other)[:, 0].std() for other in (popular, knn)) / len(cases) ** 0.5,
        curve=curve,
    )


def recall_of(model: Recommender, fold: Fold, judges: Ints) -> float | None:
    return float(_of_model(model, fold, fold.cases(judges, _MOST_JUDGES))[:, 0].mean()) if len(judges) else None


def _of_model(model: Recommender, fold: Fold, cases: list[Case]) -> Floats:
    scorer, count = scorer_for(model, fold, cases), fold.edges.shape[1]
    return _quality(cases, [scorer.recommend(case.history, case.unread(count), _DEPTH).books for case in cases])


def _of_baseline(score: baselines.Baseline, fold: Fold, cases: list[Case]) -> Floats:
    count = fold.edges.shape[1]
    return _quality(
        cases, [best_allowed(score(case.history.books), case.unread(count), _DEPTH).books for case in cases]
    )


def _quality(cases: list[Case], lists: list[Ints]) -> Floats:
    return ranking_quality(lists, [case.wanted.books for case in cases], _DEPTH)
