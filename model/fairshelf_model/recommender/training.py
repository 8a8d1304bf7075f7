"""Trains the recommender: a network on most edges, the ranker on the rest, and a new network on all.

Where the reads are dated, the rest are the latest visits. Otherwise they are drawn at random.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, starmap

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.config import RecommenderConfig
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.library import KnowledgeGraph, Library, Progress
from fairshelf_model.propagation import use_best_device
from fairshelf_model.recommender.bikagcn import schedule
from fairshelf_model.recommender.bikagcn.embeddings import Embeddings
from fairshelf_model.recommender.bikagcn.neighbours import choose_neighbours
from fairshelf_model.recommender.bikagcn.trainer import Trainer
from fairshelf_model.recommender.candidates import nearest
from fairshelf_model.recommender.candidates.path_tables import build_paths
from fairshelf_model.recommender.candidates.sources import SOURCES
from fairshelf_model.recommender.content_tables import ContentTables
from fairshelf_model.recommender.fading import learn_fade_days
from fairshelf_model.recommender.folds import Fold
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.recommender.ranking.features.book import BOOK_FEATURES, book_features
from fairshelf_model.recommender.ranking.features.groups import all_features, groups_for
from fairshelf_model.recommender.ranking.ranker import Ranker
from fairshelf_model.recommender.ranking.training import fit_ranker
from fairshelf_model.recommender.ranking.training_lists import TrainingLists, training_lists
from fairshelf_model.recommender.recommender import Entities, Recommender, TrainingData
from fairshelf_model.recommender.validation import choose_judges, recall_of, validate
from fairshelf_model.report import RankingReport

_ENOUGH_CASES = 5000
_MOST_MORE_FOLDS = 3
_EPOCHS_IN_MORE_FOLDS = 15
_RANKER_EPOCHS, _RANKER_EPOCHS_WITH_REPEATS = 30, 10
"""Several random folds repeat one another's reads, so a ranker overfits them sooner."""
_MOST_BOOKS_SIDE_BY_SIDE = 200_000
"""Up to this many books, the last network trains alongside other work.

Above it, the memory that two networks take matters more than an idle core.
"""


def train_recommender(
    matrix: InteractionMatrix,
    library: Library,
    quality: Floats,
    config: RecommenderConfig,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Recommender, RankingReport]:
    """Trains and validates the recommender. `quality` is each book's debiased rating less the library's mean."""
    graph = library.graph
    sampled_from = graph.shared() if config.network.sampling == "rarest" else graph
    neighbours = choose_neighbours(sampled_from, config.network, random)
    table_rows = np.full(graph.entity_count, -1)
    used = np.unique(neighbours.entities[neighbours.weights > 0])
    table_rows[graph.entity_keys.searchsorted(sampled_from.entity_keys[used])] = used
    entities = Entities(graph.entity_keys, graph.imported, graph.entity_sizes(), table_rows)
    fold = (config.ranker and Fold.in_time(matrix, library.loans())) or Fold.at_random(matrix, random)
    is_dated = fold.loans is not None
    contents = ContentTables.of(library.contents) if is_dated else None
    assemble = partial(_assemble, graph, entities, contents, quality, config)
    curve: list[float] = []

    def report_epoch(ndcg: float) -> None:
        curve.append(ndcg)
        progress(f"Network, epoch {len(curve)}: validation NDCG {ndcg:.3f}", 0.45 * (1 - 0.88 ** len(curve)))

    judges = choose_judges(fold)
    trainer = Trainer(config, neighbours, fold.known, random, is_dated)
    epochs = schedule.search(trainer, fold.held_out, report_epoch)
    embeddings = trainer.export()
    del trainer

    def retrain(edges: InteractionMatrix, random: np.random.Generator) -> Embeddings:
        trainer = Trainer(config, neighbours, edges, random, is_dated)
        schedule.repeat(trainer, epochs)
        return trainer.export()

    # A small library holds out too little to fit a ranker on, so it is split again.
    folds, cases = [fold], fold.case_count * config.ranker
    wanted = min(_ENOUGH_CASES // cases, _MOST_MORE_FOLDS, max(_EPOCHS_IN_MORE_FOLDS // len(epochs), 1)) if cases else 0
    while len(folds) <= wanted and (another := folds[-1].another(random)):
        folds.append(another)
    others = list(zip(folds[1:], random.spawn(len(folds) - 1), strict=True))

    def fitted(other: Fold, random: np.random.Generator) -> Recommender:
        return assemble(retrain(other.known, random), other.known)

    # These parts share nothing, and each leaves a core idle at times.
    with ThreadPoolExecutor(1, initializer=use_best_device) as background:
        more_models = [background.submit(fitted, *other) for other in others[1:]]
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
        model, constants = assemble(embeddings, fold.known), RECOMMENDER
        if is_dated:
            constants = constants.model_copy(update={"fade_days": learn_fade_days(model, fold, judges)})
        lists, judges_lists = [], []
        if config.ranker:
            progress("Ranker", 0.55)
            models = chain([model], starmap(fitted, others[:1]), (each.result() for each in more_models))
            for each, part in zip(models, folds, strict=True):
                is_judge, lists_of = (
                    np.isin(part.readers, judges),
                    partial(training_lists, replace(each, constants=constants), part),
                )
                lists.append(lists_of(part.readers[~is_judge]))
                if cases < _ENOUGH_CASES:
                    judges_lists.append(lists_of(part.readers[is_judge]))
        model = replace(model, ranker=_fit_ranker(lists, is_dated), constants=constants)
        report = validate(model, fold, judges, curve)
        progress("Finishing, on all the data", 0.7)
        # The fold's tables have not seen the held-out reads, so they can't hide a failure of the last network.
        recall = recall_of(replace(model, embeddings=published.result()), fold, judges)
        # A small library can't spare the judges' lists, so they are used once they have judged.
        ranker = _fit_ranker(lists + judges_lists, is_dated) if judges_lists else model.ranker
        del model, embeddings, lists
        report = report.model_copy(update={"published_recall": recall})
        return replace(final(), ranker=ranker, constants=constants), report


def _fit_ranker(lists: list[TrainingLists], is_dated: bool) -> Ranker | None:
    """Fits the ranker on each fold's lists, or returns None if there are none."""
    if not lists:
        return None
    inputs, gains, present = map(np.concatenate, zip(*lists, strict=True))
    epochs = _RANKER_EPOCHS if is_dated or len(lists) == 1 else _RANKER_EPOCHS_WITH_REPEATS
    return fit_ranker(all_features(is_dated), inputs, gains, present, epochs)


def _assemble(
    graph: KnowledgeGraph,
    entities: Entities,
    contents: ContentTables | None,
    quality: Floats,
    config: RecommenderConfig,
    embeddings: Embeddings,
    matrix: InteractionMatrix,
) -> Recommender:
    """Builds a recommender whose tables are counted from `matrix`. The ranker is added later."""
    data = TrainingData(matrix, graph, quality, build_paths(matrix, graph))
    sources = [source for source in SOURCES.values() if contents or not source.needs_dates]
    shares = {source.name: source.share for source in sources}
    fits = [*(source.fit for source in sources), *(group.fit for group in groups_for(bool(contents)))]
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
        contents=contents,
    )
