"""How a feature is declared."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fairshelf_model.arrays import Floats
from fairshelf_model.recommender.recommender import Fit
from fairshelf_model.recommender.request import Candidates, Request


class Feature(NamedTuple):
    name: str
    """Bundles refer to the feature by it. To change what a feature means, add one with a new name."""
    long_tailed: bool = False
    """Whether it is squashed, as if by a logarithm, before the ranker sees it."""
    monotonic: bool = False
    """Whether more of it may never lower a score."""
    initial_weight: float = 0
    """Where training starts, and so how it counts in a library too small to train a ranker on."""


class FeatureGroup(NamedTuple):
    """Features of a reader and a candidate that are computed together."""

    features: Sequence[Feature]
    compute: Callable[[Request, Candidates], Floats]
    """Gives (features, candidates) as float32. No value may depend on the other candidates, which filters change."""
    fit: Fit | None = None
