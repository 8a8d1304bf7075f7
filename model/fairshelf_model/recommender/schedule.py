"""How long and how sharply to train the network, as decided on held-out edges."""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from fairshelf_model.recommender.best_books import best_books
from fairshelf_model.recommender.learner import Learner
from fairshelf_model.recommender.likes import Likes

_JUDGED_READERS = 3000
_JUDGED_DEPTH = 100
_SHARPENING = 0.8
_SLOW_GAIN = 1.01
_ANY_GAIN = 1.001
_SLOWER = 0.3
_BPR_PATIENCE = 10
_LEAST_ROUNDS = 3


class Round(NamedTuple):
    temperature: float
    pace: float


def search(learner: Learner, held_out: Likes, report: Callable[[float], None]) -> list[Round]:
    """Trains until validation stops gaining, and leaves the learner at its best.

    Returns the rounds that led there, so that another network can repeat them unjudged.
    """
    now = Round(learner.config.temperature, 1.0)
    if not len(held_out):
        return repeat(learner, [now] * _LEAST_ROUNDS)
    # On a few held-out edges, chance would often make one of these the best.
    rounds = repeat(learner, [now] * (min(_LEAST_ROUNDS, learner.config.max_rounds) - 1))
    best, best_rounds, best_state = -1.0, [], {}
    sharpening, misses = learner.config.loss == "softmax", 0
    for _ in range(learner.config.max_rounds - len(rounds)):
        rounds += repeat(learner, [now])
        quality = _validation_ndcg(learner, held_out)
        report(quality)
        if quality > best * _ANY_GAIN:
            if sharpening and quality < best * _SLOW_GAIN:
                now = now._replace(temperature=now.temperature * _SHARPENING)
            best, best_rounds, best_state, misses = quality, rounds[:], deepcopy(learner.network.state_dict()), 0
            continue
        misses += 1
        if learner.config.loss == "bpr":
            if misses == _BPR_PATIENCE:
                break
        elif sharpening and now == best_rounds[-1] and misses == 1:
            now = now._replace(temperature=now.temperature * _SHARPENING)
        elif now.pace == 1:
            learner.network.load_state_dict(best_state)
            rounds, now, sharpening = best_rounds[:], best_rounds[-1]._replace(pace=_SLOWER), False
        else:
            break
    learner.network.load_state_dict(best_state)
    learner.temperature = best_rounds[-1].temperature
    return best_rounds


def repeat(learner: Learner, rounds: list[Round]) -> list[Round]:
    for temperature, pace in rounds:
        learner.train_round(temperature, pace)
    return rounds


def _validation_ndcg(learner: Learner, held_out: Likes) -> float:
    """A deep NDCG, which moves more smoothly than recall on the few readers of a small library."""
    readers = np.random.default_rng(0).permutation(np.flatnonzero(held_out.reader_sizes))[:_JUDGED_READERS]
    top = best_books(*learner.neutral_vectors(readers), learner.likes, readers, _JUDGED_DEPTH)
    depth = top.shape[1]
    discounts = 1 / np.log2(np.arange(depth) + 2)
    gains = held_out.matrix()[np.repeat(readers, depth), top.ravel()].reshape(top.shape) @ discounts
    return float((gains / discounts.cumsum()[np.minimum(held_out.reader_sizes[readers], depth) - 1]).mean())
