"""Fits the ranker, by a listwise softmax, on shortlists whose held-out books are known."""

import numpy as np
import torch
from torch import Tensor, nn

from fairshelf_model.arrays import Floats
from fairshelf_model.optimiser import Adam
from fairshelf_model.propagation import array, tensor
from fairshelf_model.recommender.paths import EVIDENCE, GRAPH
from fairshelf_model.recommender.ranker import INPUTS, SUMS, Ranker, squash

_HIDDEN_UNITS = 32
_LISTS_IN_STEP = 128
_EPOCHS = 10
_MOST_STEPS = 1500
_LEARNING_RATE = 0.01
_DECAY_AT_ONE_LIST = 1500
_BOUNDS_SAMPLE = 100_000
_OUTLYING = 0.001
_USUAL_SUM = 0.1
_FIRST_GUESS = {"embedding": 2.0, "co_read": 0.5, "graph_narrow": 0.7, "quality": 0.3}
"""Where training starts, and so what a library too small to train on ranks by."""


@torch.no_grad()
def _keep_rising(direct: Tensor, hidden: Tensor, output: Tensor) -> None:
    """A shared author or series may never lower a score.

    Where every close tie comes with co-reading, the ranker would learn that a tie without it is a bad sign,
    and then bury the sequels of any book that nobody had read.
    """
    signs, ties = 1 - 2 * (torch.arange(len(output)) % 2), slice(len(EVIDENCE) - len(GRAPH), len(EVIDENCE))
    direct[ties].clamp_(min=0)
    output.mul_(signs).clamp_(min=0).mul_(signs)
    hidden[:, ties].mul_(signs[:, None]).clamp_(min=0).mul_(signs[:, None])


def fit_ranker(inputs: Floats, gains: Floats, present: Floats) -> Ranker:
    """`inputs` is (lists, candidates, INPUTS), and is overwritten; `present` is zero where a short list is padded."""
    sums = np.abs(inputs[..., : len(SUMS)]).reshape(-1, len(SUMS))
    scales = ((sums.sum(0, np.float64) + _USUAL_SUM) / (np.count_nonzero(sums, 0) + 1)).astype(np.float32)
    squash(inputs.reshape(-1, len(INPUTS)).T, scales)
    squashed = tensor(inputs)
    real = squashed[tensor(present > 0)]
    centre = real.mean(0) if len(real) else torch.zeros(len(INPUTS))
    # The floor keeps an input that hardly varied in training from exploding when it does.
    spread = (real.std(0) if len(real) > 1 else torch.ones(len(INPUTS))).clamp_min(0.1)
    sample = array(real[:: len(real) // _BOUNDS_SAMPLE + 1]) if len(real) else np.zeros((1, len(INPUTS)))
    bounds = np.quantile(sample, [_OUTLYING, 1 - _OUTLYING], 0).astype(np.float32)
    low, high = (tensor(bounds) - centre) / spread
    squashed.sub_(centre).div_(spread)
    targets, padding = tensor(gains), tensor(np.where(present > 0, 0.0, -1e4))

    direct = nn.Parameter(torch.tensor([_FIRST_GUESS.get(name, 0.0) for name in INPUTS]) * spread)
    hidden, output = nn.Linear(len(INPUTS), _HIDDEN_UNITS), nn.Parameter(torch.zeros(_HIDDEN_UNITS))
    decay = min(_DECAY_AT_ONE_LIST / max(len(inputs), 1), 5)
    optimisers = Adam([direct]), Adam([*hidden.parameters(), output], decay)
    steps = min(_EPOCHS * len(inputs) // _LISTS_IN_STEP, _MOST_STEPS)
    for step in range(steps):
        lists = torch.randint(len(inputs), (_LISTS_IN_STEP,))
        batch = squashed[lists]
        scores = batch @ direct + hidden(batch.clamp(low, high)).relu() @ output + padding[lists]
        (-(scores.log_softmax(1) * targets[lists]).sum() / _LISTS_IN_STEP).backward()
        for optimiser in optimisers:
            optimiser.step(_LEARNING_RATE * min(1, 2 * (1 - step / steps)))
        _keep_rising(direct, hidden.weight, output)

    weights = hidden.weight / spread
    return Ranker(
        INPUTS,
        scales,
        array(direct / spread),
        bounds,
        array(weights.T),
        array(hidden.bias - weights @ centre),
        array(output),
    )
