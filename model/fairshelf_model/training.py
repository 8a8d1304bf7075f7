"""Trains both models. The same library and seed give the same result on the same machine."""

import time
from dataclasses import replace

import numpy as np
import torch

from fairshelf_model.arrays import Floats, sum_by
from fairshelf_model.config import TrainingConfig
from fairshelf_model.library import Library, Progress
from fairshelf_model.model import Model
from fairshelf_model.propagation import use_best_device
from fairshelf_model.ratings.training import train_ratings
from fairshelf_model.recommender.feedback import SCALE, feedback_weights
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.recommender.training import train_recommender
from fairshelf_model.report import Report
from fairshelf_model.trending import count_trending

_RATINGS_SHARE_OF_TIME = 0.2


def train_book_scores(library: Library, config: TrainingConfig, progress: Progress) -> Floats:
    """Trains only the rating model, and returns each book's score."""
    estimator, _ = train_ratings(
        library.interactions.ratings(), library.traits, config.ratings, _seeded(config), progress
    )
    return estimator.summaries["quality"]


def _seeded(config: TrainingConfig) -> np.random.Generator:
    use_best_device()
    torch.manual_seed(config.seed)
    return np.random.default_rng(config.seed)


def train(library: Library, config: TrainingConfig, progress: Progress) -> Model:
    config, random = config.sized_for(library.book_count), _seeded(config)
    interactions, ratings = library.interactions, library.interactions.ratings()
    share = _RATINGS_SHARE_OF_TIME * bool(len(ratings))

    estimator, rating_report = train_ratings(
        ratings, library.traits, config.ratings, random, lambda stage, done: progress(stage, share * done)
    )

    bias = np.zeros(library.reader_count)
    bias[np.unique(ratings.readers)] = estimator.raters.judge(ratings)[0].bias
    weights = feedback_weights(interactions, bias[interactions.readers])
    matrix = InteractionMatrix.of(interactions, weights, (library.reader_count, library.book_count))
    recommender, ranking_report = train_recommender(
        matrix,
        library,
        estimator.summaries["quality"] - estimator.mean,
        config.recommender,
        random,
        lambda stage, done: progress(stage, share + (1 - share) * done),
    )

    report = Report(
        books=library.book_count,
        readers=len(np.unique(interactions.readers)),
        interactions=len(interactions),
        ranking=ranking_report,
        ratings=rating_report,
    )
    anonymous = sum_by(library.anonymous.books, library.anonymous.counts, library.book_count).astype(np.float32)
    recommender = replace(recommender, anonymous_reads=anonymous)
    trending = count_trending(library.loans(), library.book_count, time.time())
    return Model(config, report, recommender, estimator, trending, SCALE, library.most_read)
