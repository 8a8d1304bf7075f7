"""The catalogue and the model that one request answers from."""

import math
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from fairshelf.common.errors import UnavailableError
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.serving.state.live_model import LiveModel
from fairshelf.serving.state.work_scorer import WorkScorer
from fairshelf_model.arrays import Floats
from fairshelf_model.constants import FEWEST_READERS

SECONDS_OF_TRUST = 10
NO_MODEL = "No model has been trained yet. Run `fairshelf train`, or POST /admin/retrain."


@dataclass(frozen=True)
class View:
    """The catalogue and model for a request. A view is replaced whole, so its parts always match each other."""

    change: int
    catalogue: Catalogue
    loaded: LiveModel | None
    why_no_model: str = NO_MODEL
    top_scores: dict[tuple[str, int], Floats] = field(default_factory=dict)
    """A cache of the scores for `/books/top`, filled on first use."""
    made_at: float = field(default_factory=time.monotonic)
    checked_at: float = math.inf
    """When the store was last seen to hold nothing newer. A command's view is of one moment, and never expires."""
    fewest_ratings: int = 1
    """A book with fewer ratings than this is shown as unrated."""

    @cached_property
    def public(self) -> "View":
        """The view for the public key, which hides scores based on one or two ratings, to keep those private."""
        return replace(self, fewest_ratings=FEWEST_READERS)

    def check_current(self) -> None:
        """Raises if the store was last checked too long ago for a child's list to be safe."""
        if time.monotonic() - self.checked_at > SECONDS_OF_TRUST:
            raise UnavailableError(
                f"This server has not heard from the database for {SECONDS_OF_TRUST} seconds, and a book may have been "
                "withdrawn since, so it makes no list for a child. Try again shortly."
            )

    @property
    def model(self) -> LiveModel:
        if self.loaded is None:
            raise UnavailableError(self.why_no_model)
        return self.loaded

    @property
    def scorer(self) -> WorkScorer:
        return self.model.scorer

    def with_model(self) -> Self:
        """Returns this view, or raises if no model is loaded. Call it first, so that this error precedes any other."""
        _ = self.model
        return self
