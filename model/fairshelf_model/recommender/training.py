"""Trains the recommender: a network on most edges, the ranker on the rest, and a new network on all."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.config import RecommenderConfig
from fairshelf_model.evaluation.splits import hold_out_at_random
from fairshelf_model.library import KnowledgeGraph, Progress
from fairshelf_model.propagation import use_best_device
from fairshelf_model.recommender.bikagcn import schedule
from fairshelf_model.recommender.bikagcn.embeddings import Embeddings
from fairshelf_model.recommender.bikagcn.neighbours import choose_neighbours
from fairshelf_model.recommender.bikagcn.trainer import Trainer
from fairshelf_model.recommender.candidates import nearest
from fairshelf_model.recommender.candidates.path_tables import build_paths
from fairshelf_model.recommender.candidates.sources import SOURCES
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.recommender.ranking.features.book import BOOK_FEATURES, book_features
from fairshelf_model.recommender.ranking.features.groups import GROUPS, all_features
from fairshelf_model.recommender.ranking.training import fit_ranker
from fairshelf_model.recommender.ranking.training_lists import TrainingLists, training_lists
from fairshelf_model.recommender.recommender import Entities, Recommender, TrainingData
from fairshelf_model.recommender.validation import Fold, choose_judges, recall_of, validate
from fairshelf_model.report import RankingReport

_HELD_OUT = 0.15
_LEAST_HELD_OUT = 50
_ENOUGH_READERS = 5000
_MOST_MORE_FOLDS = 3
_EPOCHS_IN_MORE_FOLDS = 15
_MOST_BOOKS_SIDE_BY_SIDE = 200_000
"""Up to this many books, the last network trains alongside other work.

Above it, the memory that two networks take matters more than an idle core.
"""


def train_recommender(
    matrix: InteractionMatrix,
    graph: KnowledgeGraph,
    quality: Floats,
    config: RecommenderConfig,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Recommender, RankingReport]:
    """Trains and validates the recommender. `quality` is each book's debiased rating less the library's mean."""
    sampled_from = graph.shared() if config.network.sampling == "rarest" else graph
    neighbours = choose_neighbours(sampled_from, config.network, random)
    table_rows = np.full(graph.entity_count, -1)
    used = np.unique(neighbours.entities[neighbours.weights > 0])
    table_rows[graph.entity_keys.searchsorted(sampled_from.entity_keys[used])] = used
    entities = Entities(graph.entity_keys, graph.imported, graph.entity_sizes(), table_rows)
    assemble = partial(_assemble, graph, entities, quality, config)

    def split() -> tuple[InteractionMatrix, InteractionMatrix]:
        held = hold_out_at_random(matrix.readers, _HELD_OUT, random)
        held &= held.sum() >= _LEAST_HELD_OUT
        return matrix[~held], matrix[held]

    curve: list[float] = []

    def report_epoch(ndcg: float) -> None:
        curve.append(ndcg)
        progress(f"Network, epoch {len(curve)}: validation NDCG {ndcg:.3f}", 0.45 * (1 - 0.88 ** len(curve)))

    known, held_out = split()
    judges = choose_judges(held_out)
    trainer = Trainer(config, neighbours, known, random)
    epochs = schedule.search(trainer, held_out, report_epoch)
    embeddings = trainer.export()
    del trainer

    def retrain(edges: InteractionMatrix, random: np.random.Generator) -> Embeddings:
        trainer = Trainer(config, neighbours, edges, random)
        schedule.repeat(trainer, epochs)
        return trainer.export()

    # A small library holds out too little to fit a ranker on, so it is split again.
    readers = int(np.count_nonzero(held_out.reader_sizes)) * config.ranker
    wanted = min(_ENOUGH_READERS // readers, _MOST_MORE_FOLDS) if readers else 0
    splits = [split() for _ in range(min(wanted, max(_EPOCHS_IN_MORE_FOLDS // len(epochs), 1)))]
    others = [(*part, generator) for part, generator in zip(splits, random.spawn(len(splits)), strict=True)]

    def lists_of(part: InteractionMatrix, rest: InteractionMatrix, random: np.random.Generator) -> TrainingLists:
        return training_lists(Fold(assemble(retrain(part, random), part), part, rest), judges)

    # These parts share nothing, and each leaves a core idle at times.
    with ThreadPoolExecutor(1, initializer=use_best_device) as background:
        more_lists = [background.submit(lists_of, *other) for other in others[1:]]
        # Continuing from the first network would fit the held-out edges less well than the rest.
        published = background.submit(retrain, matrix, random)

        def finish() -> Recommender:
            return assemble(published.result(), matrix)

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
            lists = [training_lists(fold, judges), *(lists_of(*other) for other in others[:1])]
            ranker = fit_ranker(
                all_features(), *map(np.concatenate, zip(*lists, *(each.result() for each in more_lists), strict=True))
            )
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
    graph: KnowledgeGraph,
    entities: Entities,
    quality: Floats,
    config: RecommenderConfig,
    embeddings: Embeddings,
    matrix: InteractionMatrix,
) -> Recommender:
    """Builds a recommender whose tables are counted from `matrix`. The ranker is added later."""
    data = TrainingData(matrix, graph, quality, build_paths(matrix, graph))
    shares = {name: source.share for name, source in SOURCES.items()}
    fits = [*(source.fit for source in SOURCES.values()), *(group.fit for group in GROUPS)]
    tables = [table for fit in dict.fromkeys(fits) if fit for table in fit(data).items()]
    assert len(dict(tables)) == len(tables), "two `fit` functions gave a table the same name"
    return Recommender(
        embeddings=embeddings,
        popularity=matrix.popularity,
        book_feature_names=tuple(BOOK_FEATURES),
        book_features=book_features(data),
        paths=data.paths,
        entities=entities,
        sources=shares if config.ranker else {nearest.SOURCE.name: nearest.SHARE_ALONE},
        tables=dict(tables),
        ranker=None,
    )
