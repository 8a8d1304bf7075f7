"""A small network that turns a candidate's evidence into its score."""

from dataclasses import dataclass

import numpy as np

from fairshelf_model.arrays import Floats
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


def squash(inputs: Floats, scales: Floats) -> Floats:
    squashed = inputs.copy()
    sums = inputs[..., : len(SUMS)]
    squashed[..., : len(SUMS)] = np.copysign(np.log1p(np.abs(sums) / scales), sums)
    return squashed


@dataclass(frozen=True)
class Ranker:
    scales: Floats
    direct: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats

    def scores(self, inputs: Floats) -> Floats:
        """(candidates, INPUTS) to (candidates,), in log odds."""
        squashed = squash(inputs, self.scales)
        return squashed @ self.direct + np.maximum(squashed @ self.hidden + self.hidden_bias, 0) @ self.output
