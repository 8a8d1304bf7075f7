"""Trains the recommender: a network on most edges, the ranker on the rest, and a new network on all."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints, sum_by
from fairshelf_model.config import RecommenderConfig
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.evaluation.splits import hold_out_at_random
from fairshelf_model.library import KnowledgeGraph, Progress
from fairshelf_model.propagation import tensor, use_best_device
from fairshelf_model.recommender import schedule
from fairshelf_model.recommender.best_books import best_books
from fairshelf_model.recommender.embeddings import Embeddings
from fairshelf_model.recommender.learner import Learner
from fairshelf_model.recommender.likes import Likes
from fairshelf_model.recommender.neighbours import choose_neighbours
from fairshelf_model.recommender.path_tables import build_paths, entity_facts
from fairshelf_model.recommender.ranker import INPUTS
from fairshelf_model.recommender.ranker_training import fit_ranker
from fairshelf_model.recommender.scorer import Entities, Recommender
from fairshelf_model.recommender.validation import Fold, choose_judges, recall_of, shuffled_readers, validate
from fairshelf_model.report import RankingReport

_HELD_OUT = 0.15
_LEAST_HELD_OUT = 50
_RANKER_READERS = 20_000
_ENOUGH_READERS = 5000
_MOST_MORE_FOLDS = 3
_ROUNDS_IN_MORE_FOLDS = 15
_MOST_BOOKS_SIDE_BY_SIDE = 200_000
"""With more, the memory that two networks take matters more than an idle core."""
_GAIN_POWER = 6
"""A lukewarm book still shows what a reader reads, but the ranker should aim at the ones that they like."""


class _Lists(NamedTuple):
    inputs: Floats
    gains: Floats
    present: Floats


def train_recommender(
    likes: Likes,
    graph: KnowledgeGraph,
    quality: Floats,
    config: RecommenderConfig,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Recommender, RankingReport]:
    """`quality` is each book's debiased rating less the library's mean."""
    heard = graph.shared() if config.network.sampling == "rarest" else graph
    neighbours = choose_neighbours(heard, config.network, random)
    table_rows = np.full(graph.entity_count, -1)
    used = np.unique(neighbours.entities[neighbours.weights > 0])
    table_rows[graph.entity_keys.searchsorted(heard.entity_keys[used])] = used
    entities = Entities(graph.entity_keys, graph.imported, graph.entity_sizes(), table_rows)
    assemble = partial(_assemble, graph, entities, quality)

    def split() -> tuple[Likes, Likes]:
        held = hold_out_at_random(likes.readers, _HELD_OUT, random)
        held &= held.sum() >= _LEAST_HELD_OUT
        return likes[~held], likes[held]

    curve: list[float] = []

    def report_round(ndcg: float) -> None:
        curve.append(ndcg)
        progress(f"Network, round {len(curve)}: validation NDCG {ndcg:.3f}", 0.45 * (1 - 0.88 ** len(curve)))

    known, held_out = split()
    judges = choose_judges(held_out)
    learner = Learner(config, neighbours, known, random)
    rounds = schedule.search(learner, held_out, report_round)
    embeddings = learner.export()
    del learner

    def trained_like_the_first(edges: Likes, random: np.random.Generator) -> Embeddings:
        learner = Learner(config, neighbours, edges, random)
        schedule.repeat(learner, rounds)
        return learner.export()

    # A small library holds out too little to fit a ranker on, so it is split again.
    readers = int(np.count_nonzero(held_out.reader_sizes)) * config.ranker
    wanted = min(_ENOUGH_READERS // readers, _MOST_MORE_FOLDS) if readers else 0
    splits = [split() for _ in range(min(wanted, max(_ROUNDS_IN_MORE_FOLDS // len(rounds), 1)))]
    others = [(*part, generator) for part, generator in zip(splits, random.spawn(len(splits)), strict=True)]

    def lists_of(part: Likes, rest: Likes, random: np.random.Generator) -> _Lists:
        return _training_lists(Fold(assemble(trained_like_the_first(part, random), part), part, rest), judges)

    # These parts share nothing, and each leaves a core idle at times.
    with ThreadPoolExecutor(1, initializer=use_best_device) as background:
        more_lists = [background.submit(lists_of, *other) for other in others[1:]]
        # Going on from the first network would leave the held-out edges fitted less well than the rest.
        published = background.submit(trained_like_the_first, likes, random)

        def finish() -> Recommender:
            return assemble(published.result(), likes)

        final: Callable[[], Recommender] = finish
        if graph.book_count <= _MOST_BOOKS_SIDE_BY_SIDE:
            final = background.submit(finish).result
        else:
            progress("Network, on all the data", 0.45)
            published.result()
        progress("Paths between books", 0.45)
        fold = Fold(assemble(embeddings, known), known, held_out)
        ranker = None
        if config.ranker:
            progress("Ranker", 0.55)
            lists = [_training_lists(fold, judges), *(lists_of(*other) for other in others[:1])]
            ranker = fit_ranker(*map(np.concatenate, zip(*lists, *(each.result() for each in more_lists), strict=True)))
        fold = replace(fold, recommender=replace(fold.recommender, ranker=ranker))
        report = validate(fold, judges, curve)
        progress("Finishing, on all the data", 0.7)
        # The fold's tables have not seen the held-out reads, so they can't hide a failure of the last network.
        report = report.model_copy(
            update={"published_recall": recall_of(fold.with_embeddings(published.result()), judges)}
        )
        del fold, embeddings
        return replace(final(), ranker=ranker), report


def _assemble(
    graph: KnowledgeGraph, entities: Entities, quality: Floats, embeddings: Embeddings, likes: Likes
) -> Recommender:
    book_count = graph.book_count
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
    return Recommender(embeddings, likes.popularity, np.column_stack(facts).astype(np.float32), paths, entities, None)


def _training_lists(fold: Fold, judges: Ints) -> _Lists:
    """The shortlists that hold a held-out book, of readers other than the judges."""
    scorer, readers = fold.scorer(), shuffled_readers(fold.held_out)
    readers = readers[~np.isin(readers, judges)][:_RANKER_READERS]
    inputs = np.zeros((len(readers), RECOMMENDER.shortlist, len(INPUTS)), np.float32)
    gains, present = np.zeros((2, len(readers), RECOMMENDER.shortlist), np.float32)
    if not len(readers):
        return _Lists(inputs, gains, present)
    embeddings, filled = fold.recommender.embeddings, 0
    tastes = [fold.recommender.latest(fold.known.of_reader(reader))[0] for reader in readers]
    queries = [scorer.query(taste) for taste in tastes]
    stacked = tensor(np.stack([query.vector for query in queries]))
    nearest = best_books(stacked, tensor(embeddings.vectors), fold.known, readers, RECOMMENDER.shortlist // 2)
    for reader, taste, query, retrieved in zip(readers, tastes, queries, nearest, strict=True):
        unread = fold.unread(reader)
        books, evidence = scorer.candidates(
            taste, query, retrieved[unread[retrieved]], RECOMMENDER.shortlist // 2, unread
        )
        wanted = fold.held_out.of_reader(reader)
        found = (books[:, None] == wanted.books) @ np.minimum(wanted.liking, 1) ** _GAIN_POWER
        if found.any():
            inputs[filled, : len(books)] = evidence.T
            gains[filled, : len(books)] = found / np.sqrt(len(wanted.books))
            present[filled, : len(books)] = 1
            filled += 1
    return _Lists(inputs[:filled], gains[:filled], present[:filled])
