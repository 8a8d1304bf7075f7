"""Fits the ranker, by a listwise softmax, on shortlists whose held-out books are known."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fairshelf_model.arrays import Floats
from fairshelf_model.propagation import array, tensor
from fairshelf_model.recommender.ranking.features.feature import Feature
from fairshelf_model.recommender.ranking.ranker import Ranker, squash

_HIDDEN_UNITS = 32
_LISTS_IN_STEP = 128
_MOST_STEPS = 2000
_LEARNING_RATE = 0.01
_DECAY_AT_ONE_LIST = 50
"""The weight decay for each epoch. It falls in proportion as the lists grow in number."""
_BOUNDS_SAMPLE = 100_000
_OUTLYING = 0.001
_USUAL_SUM = 0.1


class RankerNetwork(nn.Module):
    """A linear term and one hidden layer, on standardised inputs."""

    def __init__(self, features: Sequence[Feature], sample: Tensor) -> None:
        """`sample` is (candidates, features), already squashed."""
        super().__init__()
        self._names = tuple(feature.name for feature in features)
        self._monotonic = torch.tensor([feature.monotonic for feature in features])
        self.centre = sample.mean(0) if len(sample) else torch.zeros(len(features))
        # The floor keeps an input that hardly varied in training from exploding when it does.
        self.spread = (sample.std(0) if len(sample) > 1 else torch.ones(len(features))).clamp_min(0.1)
        few = array(sample[:: len(sample) // _BOUNDS_SAMPLE + 1]) if len(sample) else np.zeros((1, len(features)))
        self._bounds = np.quantile(few, [_OUTLYING, 1 - _OUTLYING], 0).astype(np.float32)
        self._low, self._high = (tensor(self._bounds) - self.centre) / self.spread
        self.direct = nn.Parameter(torch.tensor([float(feature.initial_weight) for feature in features]) * self.spread)
        self.hidden, self.output = nn.Linear(len(features), _HIDDEN_UNITS), nn.Parameter(torch.zeros(_HIDDEN_UNITS))

    def forward(self, standardised: Tensor) -> Tensor:
        hidden: Tensor = self.hidden(standardised.clamp(self._low, self._high)).relu()
        return standardised @ self.direct + hidden @ self.output

    @torch.no_grad()
    def keep_monotonic(self) -> None:
        """Clamps the weights so that no monotonic feature can lower a score.

        Half of the units can only add to the score and half only subtract, so each weight's required sign is known.
        """
        signs, rising = 1 - 2 * (torch.arange(len(self.output)) % 2), self._monotonic
        self.direct[rising] = self.direct[rising].clamp(min=0)
        self.output.mul_(signs).clamp_(min=0).mul_(signs)
        self.hidden.weight[:, rising] = (self.hidden.weight[:, rising] * signs[:, None]).clamp(min=0) * signs[:, None]

    def export(self, scales: Floats) -> Ranker:
        """Returns the NumPy ranker, with the standardisation absorbed into its weights."""
        weights = self.hidden.weight / self.spread
        hidden = array(weights.T), array(self.hidden.bias - weights @ self.centre)
        return Ranker(self._names, scales, array(self.direct / self.spread), self._bounds, *hidden, array(self.output))


def fit_ranker(features: Sequence[Feature], inputs: Floats, gains: Floats, present: Floats, epochs: int) -> Ranker:
    """Fits a ranker. `inputs` is (lists, candidates, features), and is overwritten. `present` is zero on padding."""
    long_tailed = sum(feature.long_tailed for feature in features)
    sums = np.abs(inputs[..., :long_tailed]).reshape(-1, long_tailed)
    scales = ((sums.sum(0, np.float64) + _USUAL_SUM) / (np.count_nonzero(sums, 0) + 1)).astype(np.float32)
    squash(inputs.reshape(-1, len(features)).T, scales)
    squashed = tensor(inputs)
    network = RankerNetwork(features, squashed[tensor(present > 0)])
    standardised = squashed.sub_(network.centre).div_(network.spread)
    targets, padding = tensor(gains), tensor(np.where(present > 0, 0.0, -1e4))

    decay = min(_DECAY_AT_ONE_LIST * epochs / max(len(inputs), 1), 5)
    decayed = {"params": [*network.hidden.parameters(), network.output], "weight_decay": decay}
    optimiser = torch.optim.AdamW([{"params": [network.direct], "weight_decay": 0}, decayed], fused=True)
    steps = min(epochs * len(inputs) // _LISTS_IN_STEP, _MOST_STEPS)
    for step in range(steps):
        for group in optimiser.param_groups:
            group["lr"] = _LEARNING_RATE * min(1, 2 * (1 - step / steps))
        lists = torch.randint(len(inputs), (_LISTS_IN_STEP,))
        scores = network(standardised[lists]) + padding[lists]
        (-(scores.log_softmax(1) * targets[lists]).sum() / _LISTS_IN_STEP).backward()
        optimiser.step()
        optimiser.zero_grad()
        network.keep_monotonic()
    return network.export(scales)
