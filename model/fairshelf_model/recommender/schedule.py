"""How long and how sharply to train the network, as decided on held-out edges."""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch

from fairshelf_model.arrays import spans
from fairshelf_model.propagation import tensor
from fairshelf_model.recommender.learner import Learner
from fairshelf_model.recommender.likes import Likes

_JUDGED_READERS = 3000
_JUDGED_DEPTH = 100
_SCORES_AT_ONCE = 4_000_000
_SHARPENING = 0.8
_SLOW_GAIN = 1.01
_ANY_GAIN = 1.001
_SLOWER = 0.3
_BPR_PATIENCE = 10
_UNJUDGED_ROUNDS = 3


class Round(NamedTuple):
    temperature: float
    pace: float


def search(learner: Learner, held_out: Likes, report: Callable[[float], None]) -> list[Round]:
    """Trains until validation stops gaining, and leaves the learner at its best.

    Returns the rounds that led there, so that another network can repeat them unjudged.
    """
    now = Round(learner.config.temperature, 1.0)
    if not len(held_out):
        return repeat(learner, [now] * _UNJUDGED_ROUNDS)
    rounds: list[Round] = []
    best, best_rounds, best_state = -1.0, [], {}
    sharpening, misses = learner.config.loss == "softmax", 0
    for _ in range(learner.config.max_rounds):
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


def finish(learner: Learner, rounds: list[Round], likes: Likes) -> None:
    """Goes on a little with every edge, so that the held-out ones count in the published model."""
    learner.learn_from(likes)
    repeat(learner, [rounds[-1]._replace(pace=_SLOWER)] * -(-len(rounds) // 4))


def _validation_ndcg(learner: Learner, held_out: Likes) -> float:
    """A deep NDCG, which moves more smoothly than recall on the few readers of a small library."""
    likes = learner.likes
    readers = np.random.default_rng(0).permutation(np.flatnonzero(held_out.reader_sizes))[:_JUDGED_READERS]
    queries, books = learner.neutral_vectors(readers)
    depth = min(_JUDGED_DEPTH, len(books))
    discounts, wanted = 1 / np.log2(np.arange(depth) + 2), held_out.matrix()
    total = 0.0
    for part in np.array_split(np.arange(len(readers)), -(-len(readers) // max(_SCORES_AT_ONCE // len(books), 1))):
        batch = readers[part]
        scores = queries[tensor(part)] @ books.T
        known = likes.books[spans(likes.offsets[batch], likes.reader_sizes[batch])]
        scores[tensor(np.repeat(np.arange(len(batch)), likes.reader_sizes[batch])), tensor(known)] = -torch.inf
        top = scores.topk(depth).indices.cpu().numpy()
        gains = wanted[np.repeat(batch, depth), top.ravel()].reshape(top.shape) @ discounts
        total += (gains / discounts.cumsum()[np.minimum(held_out.reader_sizes[batch], depth) - 1]).sum()
    return total / len(readers)
