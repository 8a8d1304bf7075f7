"""A small network that turns a candidate's features into its score."""

from dataclasses import dataclass

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.kernels import kernel


def squash(inputs: Floats, scales: Floats) -> None:
    """Squashes the leading rows of `inputs` in place, like a logarithm on both sides of zero."""
    sums = inputs[: len(scales)]
    np.arcsinh(sums / scales[:, None], sums)


@dataclass(frozen=True)
class Ranker:
    inputs: tuple[str, ...]
    """The names of those that it was fitted on, in the order of its weights."""
    scales: Floats
    """For squashing the long-tailed inputs, which come first."""
    direct: Floats
    bounds: Floats
    """(2, inputs): the hidden layer is held to the inputs that training met, beyond which it is erratic."""
    hidden: Floats
    hidden_bias: Floats
    output: Floats

    def scores(self, inputs: Floats) -> Floats:
        """(inputs, candidates), which it overwrites, to (candidates,), in log odds."""
        squash(inputs, self.scales)
        return _network(inputs, self.direct, self.bounds, self.hidden, self.hidden_bias, self.output)


@kernel(fastmath=True)
def _network(
    inputs: Floats, direct: Floats, bounds: Floats, hidden: Floats, hidden_bias: Floats, output: Floats
) -> Floats:
    count = inputs.shape[1]
    scores, activity = np.zeros(count, np.float32), np.empty(count, np.float32)
    for row in range(len(inputs)):
        for place in range(count):
            scores[place] += direct[row] * inputs[row, place]
            inputs[row, place] = min(max(inputs[row, place], bounds[0, row]), bounds[1, row])
    for unit in range(len(output)):
        activity[:] = hidden_bias[unit]
        for row in range(len(inputs)):
            for place in range(count):
                activity[place] += hidden[row, unit] * inputs[row, place]
        for place in range(count):
            scores[place] += output[unit] * max(activity[place], np.float32(0))
    return scores
