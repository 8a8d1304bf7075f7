"""How much an interaction says that its reader likes the book."""

from typing import NamedTuple

import numpy as np
from numba import njit

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.library import Interactions, Kind

_OF_KIND = np.array([{Kind.VIEW: 0.25, Kind.WANT: 0.7, Kind.DISMISS: -0.4, Kind.READ: 1.0}[kind] for kind in Kind])
# A lukewarm book still shows what its reader reads, and dropping it loses more good books than it saves bad ones.
_OF_STARS = np.array([-1.0, 0.3, 0.8, 1.0, 1.2])
# The ends of the scale are censored: even the harshest reader's one star is a dislike.
_SHARE_OF_BIAS = np.array([0.3, 1.0, 1.0, 1.0, 0.5])
_LARGEST_BIAS = 1.5
_LATEST_LIKES = 500
_LATEST_DISLIKES = 200
LIKED = 0.5
"""Above this, a book may be called one that its reader liked."""


class Taste(NamedTuple):
    """A reader as the recommender sees them: books, oldest first, with how much each was liked."""

    books: Ints
    liking: Floats
    reader: int | None = None


def liking(interactions: Interactions, bias: Floats | float) -> Floats:
    """1 for a plain read, more for a favourite, and below 0 for a dislike. `bias` is one for each, or for all."""
    return _liking(interactions.stars, interactions.kinds, np.array(bias, np.float64, ndmin=1))


def latest(taste: Taste) -> tuple[Taste, Taste]:
    """The likes and the dislikes that count, each newest first."""
    books, weights, likes = _latest(taste.books, taste.liking)
    return Taste(books[:likes], weights[:likes], taste.reader), Taste(books[likes:], weights[likes:], taste.reader)


@njit(cache=True)
def _liking(stars: Floats, kinds: Ints, bias: Floats) -> Floats:
    weights = np.empty(len(stars), np.float32)
    for place, given in enumerate(stars):
        if np.isnan(given) or kinds[place] == Kind.DISMISS:
            weights[place] = _OF_KIND[kinds[place]]
        else:
            own = min(max(bias[min(place, len(bias) - 1)], -_LARGEST_BIAS), _LARGEST_BIAS)
            weights[place] = _at_stars(_OF_STARS, given - own * _at_stars(_SHARE_OF_BIAS, float(given)))
    return weights


@njit(cache=True)
def _at_stars(values: Floats, stars: float) -> float:
    """Along straight lines between the values for one to five stars."""
    place = min(max(stars, 1), 5) - 1
    below = min(int(place), 3)
    return float(values[below] + (place - below) * (values[below + 1] - values[below]))


@njit(cache=True)
def _latest(books: Ints, weights: Floats) -> tuple[Ints, Floats, int]:
    """The likes and then the dislikes, newest first, and the count of the likes."""
    kept_books, kept_weights = np.empty(len(books), np.int32), np.empty(len(books), np.float32)
    likes = count = 0
    for sign, most in ((1, _LATEST_LIKES), (-1, _LATEST_DISLIKES)):
        likes = count
        for place in range(len(books) - 1, -1, -1):
            if sign * weights[place] > 0 and count - likes < most:
                kept_books[count], kept_weights[count] = books[place], weights[place]
                count += 1
    return kept_books[:count], kept_weights[:count], likes
