"""Trains the rating network's heads by gradient descent, with early stopping on held-out data."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.config import RatingConfig
from fairshelf_model.library import KnowledgeGraph
from fairshelf_model.propagation import Edges, array, tensor
from fairshelf_model.ratings.heads import PriorHead, TasteHead
from fairshelf_model.ratings.network import PriorNetwork, TasteNetwork, agreement_loss

_PRIOR_NODES = 5
_LEAST_NODES = 200
_MOST_NODES = 40_000
_LEAST_RATINGS = 1000
_STEPS_IN_EPOCH = 10
_MOST_EPOCHS = 25
_PATIENCE = 3
_TASTE_RATE = 0.005
_TASTE_DECAY = 0.5
_SMOOTHING_STEPS = 2
_HIDDEN_SHARE = 0.2
_MOST_HIDDEN = 100_000


def true_variance(observed: Floats, precision: Floats, usual: float) -> float:
    """Estimates the variance of the true values behind noisy observations, by maximum likelihood.

    With few observations, the result stays near `usual`.
    """
    variance = usual
    for _ in range(20):
        trust = precision * variance / (1 + precision * variance)
        variance = float((np.square(trust * observed).sum() + _PRIOR_NODES * usual) / (trust.sum() + _PRIOR_NODES))
    return variance


def fit_prior(
    inputs: Floats, observed: Floats, noise_variance: Floats, variance: float, random: np.random.Generator
) -> PriorHead:
    """Fits a head that predicts each node's prior mean and variance, starting from zero and `variance`."""
    if len(inputs) < _LEAST_NODES:
        return PriorHead.constant(inputs.shape[1], variance)
    network = PriorNetwork(inputs.shape[1], variance)
    nodes = random.permutation(len(inputs))[:_MOST_NODES]

    def loss_on(chosen: Ints) -> Callable[[], Tensor]:
        features, targets, noise = (tensor(values[chosen]) for values in (inputs, observed, noise_variance))
        return lambda: agreement_loss(network(features), targets, noise)

    _descend(network, loss_on(nodes[len(nodes) // 4 :]), loss_on(nodes[: len(nodes) // 4]), rate=0.01, decay=0.3)
    return PriorHead(network.export())


def fit_taste(
    owners: Ints,
    books: Ints,
    residuals: Floats,
    traits: KnowledgeGraph,
    config: RatingConfig,
    random: np.random.Generator,
) -> tuple[TasteHead | None, float | None, float | None]:
    """Fits taste factors to hidden ratings' residuals.

    Returns the head, if any, and the held-out RMSE without and with taste.
    """
    if len(books) < _LEAST_RATINGS:
        return None, None, None
    held = random.random(len(books)) < min(0.1, _MOST_HIDDEN / 2 / len(books))
    plain = float(np.sqrt(np.mean(residuals[held] ** 2)))
    if not config.factorisation:
        return None, plain, plain
    book_count, traits = traits.book_count, traits.shared()
    shape = int(owners[-1]) + 1, book_count
    # Rare traits, such as an author, say most about whom a book will suit.
    rarity = traits.entity_sizes()[traits.entities] ** -0.5
    links = Edges(traits.books, traits.entities, (book_count, traits.entity_count)).weighted(rarity)
    edges = Edges(owners, books, shape)
    shared = edges.weighted((np.bincount(owners)[owners] * np.bincount(books)[books]) ** -0.5)
    smoothed = torch.randn(book_count, config.factors)
    for _ in range(_SMOOTHING_STEPS * config.convolution):
        smoothed = shared.to_columns(shared.to_rows(smoothed))
    smoothed = functional.normalize(smoothed - smoothed.mean(0))
    network = TasteNetwork(shape[0], smoothed, links, config.convolution)
    book_scale = tensor((np.bincount(books, minlength=book_count)[:, None] + 1.0) ** -0.5)

    def factors(visible: Mask) -> tuple[Tensor, Tensor]:
        # The visible residuals are centred again: residuals that sum to zero would give the hidden ones away.
        counts = np.bincount(owners, visible) + 1
        shown = residuals - (np.bincount(owners, residuals * visible) / counts)[owners]
        pair: tuple[Tensor, Tensor] = network(edges.weighted(shown * visible * (counts**-0.5)[owners]), book_scale)
        return pair

    def loss(hidden: Mask, visible: Mask) -> Tensor:
        readers, book_factors = factors(visible)
        pairs = readers.index_select(0, tensor(owners[hidden])) * book_factors.index_select(0, tensor(books[hidden]))
        return (pairs.sum(1) - tensor(residuals[hidden])).square().mean()

    def training_loss() -> Tensor:
        hidden = ~held & (random.random(len(books)) < _HIDDEN_SHARE)
        return loss(hidden, ~held & ~hidden)

    error = _descend(network, training_loss, lambda: loss(held, ~held), rate=_TASTE_RATE, decay=_TASTE_DECAY) ** 0.5
    if error >= plain:
        return None, plain, plain
    if not config.convolution:
        return None, plain, error
    book_factors = array(factors(np.ones(len(books), bool))[1])
    return TasteHead(array(network.messages()), network.reader_network.export(), book_factors), plain, error


def _descend(
    network: nn.Module,
    training_loss: Callable[[], Tensor],
    validation_loss: Callable[[], Tensor],
    rate: float,
    decay: float,
) -> float:
    """Trains the network, restores the state with the least validation loss, and returns that loss."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    best, best_state, misses = np.inf, {}, 0
    for _ in range(_MOST_EPOCHS):
        with torch.no_grad():
            loss = validation_loss().item()
        misses = 0 if loss < best - 1e-4 else misses + 1
        if loss < best:
            best, best_state = loss, deepcopy(network.state_dict())
        if misses == _PATIENCE:
            break
        for _ in range(_STEPS_IN_EPOCH):
            torch.autograd.backward(training_loss())
            optimiser.step()
            optimiser.zero_grad()
    network.load_state_dict(best_state)
    return best
