"""How much an interaction says that its reader likes the book."""

from dataclasses import dataclass

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.library import Interactions, Kind

_OF_KIND = np.array([{Kind.VIEW: 0.25, Kind.WANT: 0.7, Kind.DISMISS: -0.4, Kind.READ: 1.0}[kind] for kind in Kind])
# A lukewarm book still shows what its reader reads, and dropping it loses more good books than it saves bad ones.
_STARS = np.arange(1.0, 6.0)
_OF_STARS = np.array([-1.0, 0.3, 0.8, 1.0, 1.2])
# The ends of the scale are censored: even the harshest reader's one star is a dislike.
_SHARE_OF_BIAS = np.array([0.3, 1.0, 1.0, 1.0, 0.5])
_LARGEST_BIAS = 1.5
LIKED = 0.5
"""Above this, a book may be called one that its reader liked."""


@dataclass(frozen=True)
class Taste:
    """A reader as the recommender sees them: books, oldest first, with how much each was liked."""

    books: Ints
    liking: Floats
    reader: int | None = None


def liking(interactions: Interactions, bias: Floats | float) -> Floats:
    """1 for a plain read, more for a favourite, and below 0 for a dislike."""
    stars = interactions.stars
    correction = np.clip(bias, -_LARGEST_BIAS, _LARGEST_BIAS) * np.interp(stars, _STARS, _SHARE_OF_BIAS)
    by_stars = np.interp(stars - correction, _STARS, _OF_STARS)
    by_kind = np.isnan(stars) | (interactions.kinds == Kind.DISMISS)
    return np.where(by_kind, _OF_KIND[interactions.kinds], by_stars).astype(np.float32)
