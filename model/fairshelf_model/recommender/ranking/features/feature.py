"""The types that declare a feature and a group of features."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fairshelf_model.arrays import Floats
from fairshelf_model.recommender.recommender import Fit
from fairshelf_model.recommender.request import Candidates, Request


class Feature(NamedTuple):
    name: str
    """The name that bundles store. To change what a feature means, add one with a new name."""
    long_tailed: bool = False
    """Whether it is squashed, as if by a logarithm, before the ranker sees it."""
    monotonic: bool = False
    """Whether a higher value must never lower a score."""
    initial_weight: float = 0
    """The ranker's initial linear weight, which stays in a library too small to train a ranker on."""


class FeatureGroup(NamedTuple):
    """Features of a reader and a candidate that are computed together."""

    features: Sequence[Feature]
    compute: Callable[[Request, Candidates], Floats]
    """Returns (features, candidates) as float32. No value may depend on the other candidates, which filters change.

    The catalogue may have grown since training, so a book's row can lie past the end of a fitted table.
    """
    fit: Fit | None = None
    needs_dates: bool = False
    """Whether it is used only by a model that is trained forward in time."""
