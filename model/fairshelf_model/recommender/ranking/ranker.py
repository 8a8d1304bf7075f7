"""A small network that turns a candidate's features into its score."""

from dataclasses import dataclass

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.kernels import kernel


def squash(inputs: Floats, scales: Floats) -> None:
    """Applies arcsinh, which is like a signed logarithm, to the leading rows of `inputs` in place."""
    sums = inputs[: len(scales)]
    np.arcsinh(sums / scales[:, None], sums)


@dataclass(frozen=True)
class Ranker:
    inputs: tuple[str, ...]
    """The names of the features that the ranker was fitted on, in the order of its weights."""
    scales: Floats
    """The scales for squashing the long-tailed features, which come first."""
    direct: Floats
    bounds: Floats
    """The range of each feature in training, with shape (2, inputs).

    The hidden layer's inputs are clipped to it, since the layer is erratic outside it.
    """
    hidden: Floats
    hidden_bias: Floats
    output: Floats

    def scores(self, inputs: Floats) -> Floats:
        """Returns each candidate's score in log odds. `inputs` is (features, candidates), and is overwritten."""
        squash(inputs, self.scales)
        return _network(inputs, self.direct, self.bounds, self.hidden, self.hidden_bias, self.output)


@kernel(fastmath=True)
def _network(
    inputs: Floats, direct: Floats, bounds: Floats, hidden: Floats, hidden_bias: Floats, output: Floats
) -> Floats:
    count = inputs.shape[1]
    scores, activation = np.zeros(count, np.float32), np.empty(count, np.float32)
    for row in range(len(inputs)):
        for place in range(count):
            scores[place] += direct[row] * inputs[row, place]
            inputs[row, place] = min(max(inputs[row, place], bounds[0, row]), bounds[1, row])
    for unit in range(len(output)):
        activation[:] = hidden_bias[unit]
        for row in range(len(inputs)):
            for place in range(count):
                activation[place] += hidden[row, unit] * inputs[row, place]
        for place in range(count):
            scores[place] += output[unit] * max(activation[place], np.float32(0))
    return scores
