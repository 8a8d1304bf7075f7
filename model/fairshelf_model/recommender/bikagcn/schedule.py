"""Chooses the number of epochs, and each one's temperature and learning rate, on held-out edges."""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from fairshelf_model.recommender.bikagcn.batch_retrieval import exact_top_k
from fairshelf_model.recommender.bikagcn.trainer import Trainer
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix

_VALIDATION_READERS = 3000
_VALIDATION_DEPTH = 100
_SHARPENING = 0.8
_SLOW_GAIN = 1.01
_ANY_GAIN = 1.001
_SLOWER = 0.3
_BPR_PATIENCE = 10
_LEAST_EPOCHS = 3


class Epoch(NamedTuple):
    temperature: float
    lr_multiplier: float


def search(trainer: Trainer, held_out: InteractionMatrix, report: Callable[[float], None]) -> list[Epoch]:
    """Trains until validation stops improving, and leaves the trainer in its best state.

    Returns the epochs that led to that state, so that another network can repeat them without validation.
    """
    epoch = Epoch(trainer.config.temperature, 1.0)
    if not len(held_out):
        return repeat(trainer, [epoch] * _LEAST_EPOCHS)
    # The first epochs are not validated: with few held-out edges, chance would often make one of them the best.
    epochs = repeat(trainer, [epoch] * (min(_LEAST_EPOCHS, trainer.config.max_rounds) - 1))
    best, best_epochs, best_state = -1.0, [], {}
    sharpening, misses = trainer.config.loss == "softmax", 0
    for _ in range(trainer.config.max_rounds - len(epochs)):
        epochs += repeat(trainer, [epoch])
        quality = _validation_ndcg(trainer, held_out)
        report(quality)
        if quality > best * _ANY_GAIN:
            if sharpening and quality < best * _SLOW_GAIN:
                epoch = epoch._replace(temperature=epoch.temperature * _SHARPENING)
            best, best_epochs, best_state, misses = quality, epochs[:], deepcopy(trainer.network.state_dict()), 0
            continue
        misses += 1
        if trainer.config.loss == "bpr":
            if misses == _BPR_PATIENCE:
                break
        elif sharpening and epoch == best_epochs[-1] and misses == 1:
            epoch = epoch._replace(temperature=epoch.temperature * _SHARPENING)
        elif epoch.lr_multiplier == 1:
            trainer.network.load_state_dict(best_state)
            epochs, epoch, sharpening = best_epochs[:], best_epochs[-1]._replace(lr_multiplier=_SLOWER), False
        else:
            break
    trainer.network.load_state_dict(best_state)
    trainer.temperature = best_epochs[-1].temperature
    return best_epochs


def repeat(trainer: Trainer, epochs: list[Epoch]) -> list[Epoch]:
    """Trains for the given epochs, and returns them."""
    for temperature, lr_multiplier in epochs:
        trainer.train_epoch(temperature, lr_multiplier)
    return epochs


def _validation_ndcg(trainer: Trainer, held_out: InteractionMatrix) -> float:
    """Returns NDCG at 100, which is smoother than recall on the few readers of a small library."""
    readers = np.random.default_rng(0).permutation(np.flatnonzero(held_out.reader_sizes))[:_VALIDATION_READERS]
    known = [trainer.matrix.of_reader(reader).books for reader in readers]
    top = exact_top_k(*trainer.neutral_vectors(readers), known, _VALIDATION_DEPTH)
    depth = top.shape[1]
    discounts = 1 / np.log2(np.arange(depth) + 2)
    gains = held_out.matrix()[np.repeat(readers, depth), top.ravel()].reshape(top.shape) @ discounts
    return float((gains / discounts.cumsum()[np.minimum(held_out.reader_sizes[readers], depth) - 1]).mean())
