"""Feedback weights: how strongly an interaction shows that the reader likes the book."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.kernels import kernel
from fairshelf_model.library import Interactions, Kind

LIKED = 0.5
"""A book whose feedback weight is above this counts as liked."""


@dataclass(frozen=True)
class FeedbackScale:
    """The weight of each kind of interaction. A bundle keeps the scale that its model was trained with."""

    of_kind: Floats
    of_stars: Floats
    share_of_bias: Floats
    """The share of the reader's bias that is subtracted from a rating, for each star value."""
    largest_bias: float


SCALE = FeedbackScale(
    of_kind=np.array([{Kind.VIEW: 0.25, Kind.WANT: 0.7, Kind.DISMISS: -0.4, Kind.READ: 1.0}[kind] for kind in Kind]),
    # A lukewarm book still shows what its reader reads, and dropping it loses more good books than it saves bad ones.
    of_stars=np.array([-1.0, 0.3, 0.8, 1.0, 1.2]),
    # The ends of the scale are censored: even the harshest reader's one star is a dislike.
    share_of_bias=np.array([0.3, 1.0, 1.0, 1.0, 0.5]),
    largest_bias=1.5,
)


class WeightedHistory(NamedTuple):
    """A reader's books, oldest first, with their feedback weights."""

    books: Ints
    weights: Floats
    reader: int | None = None
    times: Floats = np.zeros(0)
    """Seconds since 1970, and NaN where undated. It may be empty if no book is dated."""


def feedback_weights(interactions: Interactions, bias: Floats | float, scale: FeedbackScale = SCALE) -> Floats:
    """Returns each interaction's weight: 1 for a plain read, more for a favourite, and below 0 for a dislike.

    `bias` is one value for each interaction, or one for all.
    """
    biases, by_stars = np.array(bias, np.float64, ndmin=1), (scale.of_stars, scale.share_of_bias, scale.largest_bias)
    return _feedback_weights(interactions.stars, interactions.kinds, biases, scale.of_kind, *by_stars)


def latest(history: WeightedHistory, most_likes: int, most_dislikes: int) -> tuple[WeightedHistory, WeightedHistory]:
    """Returns the latest liked books and the latest disliked books, each newest first."""
    books, weights, times, likes = _latest(history.books, history.weights, history.times, most_likes, most_dislikes)
    return (
        WeightedHistory(books[:likes], weights[:likes], history.reader, times[:likes]),
        WeightedHistory(books[likes:], weights[likes:], history.reader, times[likes:]),
    )


@kernel()
def _feedback_weights(
    stars: Floats,
    kinds: Ints,
    bias: Floats,
    of_kind: Floats,
    of_stars: Floats,
    share_of_bias: Floats,
    largest_bias: float,
) -> Floats:
    weights = np.empty(len(stars), np.float32)
    for place, given in enumerate(stars):
        if np.isnan(given) or kinds[place] == Kind.DISMISS:
            weights[place] = of_kind[kinds[place]]
        else:
            own = min(max(bias[min(place, len(bias) - 1)], -largest_bias), largest_bias)
            weights[place] = _at_stars(of_stars, given - own * _at_stars(share_of_bias, float(given)))
    return weights


@kernel()
def _at_stars(values: Floats, stars: float) -> float:
    """Interpolates linearly between the values for one to five stars."""
    place = min(max(stars, 1), 5) - 1
    below = min(int(place), 3)
    return float(values[below] + (place - below) * (values[below + 1] - values[below]))


@kernel()
def _latest(
    books: Ints, weights: Floats, times: Floats, most_likes: int, most_dislikes: int
) -> tuple[Ints, Floats, Floats, int]:
    """Returns the likes followed by the dislikes, each newest first, and the number of likes."""
    kept_books, kept_weights = np.empty(len(books), np.int32), np.empty(len(books), np.float32)
    kept_times, likes, count = np.empty(len(books), np.float64), 0, 0
    for sign, most in ((1, most_likes), (-1, most_dislikes)):
        likes = count
        for place in range(len(books) - 1, -1, -1):
            if sign * weights[place] > 0 and count - likes < most:
                kept_books[count], kept_weights[count] = books[place], weights[place]
                kept_times[count] = times[place] if len(times) else np.nan
                count += 1
    return kept_books[:count], kept_weights[:count], kept_times[:count], likes
