"""A small network that turns a candidate's evidence into its score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.paths import EVIDENCE

SUMS = (*EVIDENCE, "nearness")
"""Inputs with long tails, which are squashed first."""
BOOK_FACTS = (
    "popularity",
    "quality",
    "entities",
    "reader_size",
    "pull",
    "strongest_pull",
    "entity_loyalty",
    "entity_popularity",
)
INPUTS = (*SUMS, "embedding", "history", "history_popularity", *BOOK_FACTS)


def squash(inputs: Floats, scales: Floats) -> None:
    """In place, like a logarithm on both sides of zero. `inputs` has a row for each input, the sums first."""
    sums = inputs[: len(scales)]
    np.arcsinh(sums / scales[:, None], sums)


@dataclass(frozen=True)
class Ranker:
    inputs: tuple[str, ...]
    """The names of those that it was fitted on, in the order of its weights."""
    scales: Floats
    direct: Floats
    bounds: Floats
    """(2, INPUTS): the hidden layer is held to the inputs that training met, beyond which it is erratic."""
    hidden: Floats
    hidden_bias: Floats
    output: Floats

    def scores(self, inputs: Floats) -> Floats:
        """(INPUTS, candidates) to (candidates,), in log odds."""
        inputs = inputs.take(self._rows, 0)
        squash(inputs, self.scales)
        return _network(inputs, self.direct, self.bounds, self.hidden, self.hidden_bias, self.output)

    @cached_property
    def _rows(self) -> Ints:
        return np.array([INPUTS.index(name) for name in self.inputs])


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
