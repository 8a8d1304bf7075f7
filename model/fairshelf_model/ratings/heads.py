"""The trained rating network's heads in NumPy, for readers and books that it never saw."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.kernels import kernel

READER_INPUTS = 5


@kernel()
def reader_inputs(book_features: Floats, counts: Ints) -> Floats:
    """Returns the bias prior's inputs by one convolution over each reader's books, using features and not ratings.

    `book_features` is (ratings, features), quality first. Quality is skipped, since it would leak the rating.
    """
    inputs, start = np.zeros((len(counts), READER_INPUTS)), 0
    for reader, count in enumerate(counts):
        for rating in range(start, start + count):
            for feature in range(READER_INPUTS - 2):
                inputs[reader, feature] += book_features[rating, feature + 1] / (count + 1)
        inputs[reader, -2], inputs[reader, -1] = np.log1p(count) / 2 - 1, 1 / (count + 1)
        start += count
    return inputs


class Perceptron(NamedTuple):
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        """Applies the network to `inputs`, which is (nodes, features)."""
        return forward(np.ascontiguousarray(inputs, np.float64), self)


@kernel()
def forward(inputs: Floats, network: Perceptron) -> Floats:
    outputs = np.empty((len(inputs), len(network.output_bias)))
    for node in range(len(inputs)):
        for place, bias in enumerate(network.output_bias):
            outputs[node, place] = bias
        for unit, bias in enumerate(network.hidden_bias):
            activation = np.float64(bias)
            for feature in range(inputs.shape[1]):
                activation += inputs[node, feature] * network.hidden[feature, unit]
            activation = np.tanh(activation)
            for place in range(outputs.shape[1]):
                outputs[node, place] += activation * network.output[unit, place]
    return outputs


@dataclass(frozen=True)
class PriorHead:
    """Predicts a prior mean and variance for a reader (eq. 5) or a book (eq. 6)."""

    network: Perceptron

    @classmethod
    def constant(cls, inputs: int, variance: float) -> Self:
        hidden, hidden_bias, output = (np.zeros(shape, np.float32) for shape in ((inputs, 1), (1,), (1, 2)))
        return cls(Perceptron(hidden, hidden_bias, output, np.array([0, np.log(variance)], np.float32)))

    def __call__(self, inputs: Floats) -> tuple[Floats, Floats]:
        return prior_of(np.ascontiguousarray(inputs, np.float64), self.network)


@kernel()
def prior_of(inputs: Floats, network: Perceptron) -> tuple[Floats, Floats]:
    """Returns each node's prior mean and variance."""
    outputs = forward(inputs, network)
    return outputs[:, 0], np.exp(outputs[:, 1])


@dataclass(frozen=True)
class TasteHead:
    """Predicts how much more than other readers a reader will like a book (eq. 12 to 14)."""

    messages: Floats
    """The message that each book sends its reader per star of residual, with shape (books, factors)."""
    reader_network: Perceptron
    book_factors: Floats

    def __call__(self, rated: Ints, residuals: Floats, books: Ints) -> Floats:
        count = len(self.messages)
        known = rated < count
        pooled = residuals[known] @ self.messages[rated[known]] / np.sqrt(known.sum() + 1)
        with_taste, without = self.reader_network(np.stack([pooled, np.zeros_like(pooled)]))
        reader = with_taste - without
        return np.where(books < count, self.book_factors[np.minimum(books, count - 1)] @ reader, 0)
