"""Trains the recommender: the network on most edges, the ranker on the rest, then both on all."""

from dataclasses import dataclass, replace

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask, sum_by
from fairshelf_model.config import RecommenderConfig
from fairshelf_model.evaluation.metrics import ranking_quality
from fairshelf_model.evaluation.splits import hold_out_at_random
from fairshelf_model.library import KnowledgeGraph, Progress
from fairshelf_model.recommender import schedule
from fairshelf_model.recommender.feedback import Taste
from fairshelf_model.recommender.learner import Learner
from fairshelf_model.recommender.likes import Likes
from fairshelf_model.recommender.neighbours import choose_neighbours
from fairshelf_model.recommender.path_tables import build_paths, entity_facts
from fairshelf_model.recommender.ranker import INPUTS
from fairshelf_model.recommender.ranker_training import fit_ranker
from fairshelf_model.recommender.retrieval import ExactRetriever
from fairshelf_model.recommender.scorer import SHORTLIST, Recommender, Scorer
from fairshelf_model.report import RankingReport

_HELD_OUT = 0.15
_LEAST_HELD_OUT = 50
_RANKER_READERS = 20_000
_ENOUGH_READERS = 5000
_MOST_FOLDS = 4
_REPORTED_READERS = 1000
_REPORTED_DEPTH = 20


@dataclass(frozen=True)
class _Fold:
    """A recommender that has not seen some of the edges."""

    recommender: Recommender
    known: Likes
    held_out: Likes

    def scorer(self) -> Scorer:
        return Scorer(self.recommender, ExactRetriever(self.recommender.embeddings.vectors))

    def readers(self, most: int) -> Ints:
        return np.random.default_rng(0).permutation(np.flatnonzero(self.held_out.reader_sizes))[:most]

    def unread(self, reader: int) -> Mask:
        allowed = np.ones(self.known.shape[1], bool)
        allowed[self.known.of_reader(reader).books] = False
        return allowed


def train_recommender(
    likes: Likes,
    graph: KnowledgeGraph,
    quality: Floats,
    config: RecommenderConfig,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Recommender, RankingReport]:
    """`quality` is each book's debiased rating less the library's mean."""
    neighbours = choose_neighbours(
        graph.shared() if config.network.sampling == "rarest" else graph, config.network, random
    )

    def split() -> tuple[Likes, Likes]:
        held = hold_out_at_random(likes.readers, _HELD_OUT, random)
        held &= held.sum() >= _LEAST_HELD_OUT
        return likes[~held], likes[held]

    curve: list[float] = []

    def report_round(ndcg: float) -> None:
        curve.append(ndcg)
        progress(f"Network, round {len(curve)}: validation NDCG {ndcg:.3f}", 0.6 * (1 - 0.88 ** len(curve)))

    known, held_out = split()
    learner = Learner(config, neighbours, known, random)
    rounds = schedule.search(learner, held_out, report_round)
    progress("Paths between books", 0.6)
    folds = [_Fold(_assemble(learner, graph, quality), known, held_out)]

    ranker = None
    if config.ranker:
        progress("Ranker", 0.7)
        # A small library holds out too little to fit a ranker on, so it is split again.
        readers = np.count_nonzero(held_out.reader_sizes)
        while 0 < readers * len(folds) < _ENOUGH_READERS and len(folds) < _MOST_FOLDS:
            known, held_out = split()
            another = Learner(config, neighbours, known, random)
            schedule.repeat(another, rounds)
            folds.append(_Fold(_assemble(another, graph, quality), known, held_out))
        ranker = fit_ranker(*_training_lists(folds))
    report = _report(replace(folds[0], recommender=replace(folds[0].recommender, ranker=ranker)), curve)
    del folds

    progress("Network, on all the data", 0.85)
    schedule.finish(learner, rounds, likes)
    return replace(_assemble(learner, graph, quality), ranker=ranker), report


def _assemble(learner: Learner, graph: KnowledgeGraph, quality: Floats) -> Recommender:
    likes, book_count = learner.likes, graph.book_count
    paths = build_paths(likes, graph)
    log_sizes = np.log1p(likes.reader_sizes[likes.readers])
    usual_size = log_sizes.sum() / max(len(likes), 1)
    strongest = np.zeros(book_count, np.float32)
    np.maximum.at(strongest, paths.co_read.columns, paths.co_read.values[:, 0])
    facts = [
        np.log1p(likes.popularity),
        quality,
        np.log1p(np.bincount(graph.shared().books, minlength=book_count)),
        (sum_by(likes.books, log_sizes, book_count) + usual_size) / (likes.book_sizes + 1),
        np.log1p(sum_by(paths.co_read.columns, paths.co_read.values[:, 0], book_count)),
        np.sqrt(strongest),
        *entity_facts(likes, graph),
    ]
    return Recommender(learner.export(), likes.popularity, np.column_stack(facts).astype(np.float32), paths, None)


def _training_lists(folds: list[_Fold]) -> tuple[Floats, Floats, Floats]:
    """The shortlists that hold a held-out book: their inputs, gains and which places are filled."""
    most = sum(len(fold.readers(_RANKER_READERS)) for fold in folds)
    inputs = np.zeros((most, SHORTLIST, len(INPUTS)), np.float32)
    gains, present = np.zeros((2, most, SHORTLIST), np.float32)
    filled = 0
    for fold in folds:
        scorer = fold.scorer()
        for reader in fold.readers(_RANKER_READERS):
            books, evidence = scorer.shortlist(fold.known.of_reader(reader), fold.unread(reader))
            wanted = fold.held_out.of_reader(reader)
            found = (books[:, None] == wanted.books) @ wanted.liking
            if found.any():
                inputs[filled, : len(books)] = evidence
                gains[filled, : len(books)] = found / np.sqrt(len(wanted.books))
                present[filled, : len(books)] = 1
                filled += 1
    return inputs[:filled], gains[:filled], present[:filled]


def _report(fold: _Fold, curve: list[float]) -> RankingReport:
    scorer, readers = fold.scorer(), fold.readers(_REPORTED_READERS)
    if not len(readers):
        return RankingReport()
    nobody = Taste(np.empty(0, np.int32), np.empty(0, np.float32))
    wanted = [fold.held_out.of_reader(reader).books for reader in readers]

    def measure(tastes: list[Taste]) -> Floats:
        lists = [
            scorer.recommend(taste, fold.unread(reader), _REPORTED_DEPTH).books
            for reader, taste in zip(readers, tastes, strict=True)
        ]
        means: Floats = ranking_quality(lists, wanted, _REPORTED_DEPTH).mean(0)
        return means

    recall, ndcg = measure([fold.known.of_reader(reader) for reader in readers])
    popular_recall, popular_ndcg = measure([nobody] * len(readers))
    return RankingReport(
        readers=len(readers),
        recall=recall,
        ndcg=ndcg,
        popular_recall=popular_recall,
        popular_ndcg=popular_ndcg,
        curve=curve,
    )
