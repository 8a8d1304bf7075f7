"""Numbers that decide results, and are neither learned nor set by the operator.

A bundle holds the values that its model was trained with. A change here therefore takes effect at the next training,
and never alters the answers of a model that is already published.
"""

from typing import NamedTuple

from fairshelf_model.config import Frozen


class RecommenderConstants(Frozen):
    shortlist: int = 128
    """How many candidates the ranker scores."""
    latest_likes: int = 500
    latest_dislikes: int = 200
    """A list uses at most this many of the reader's latest liked and disliked books."""
    fade_days: float | None = 180.0
    """The age at which a liked book counts half. A library with dates learns its own. None means that nothing fades."""
    aversion: float = 4.0
    """How far a disliked book lowers the scores of the books near it."""
    favourite_boost: float = 20.0
    """What a favourite genre adds to the log popularity of a book, for a reader who has liked nothing."""
    new_book_credit: float = 1.2
    close_tie: float = 0.1
    """A book added since training gains `new_book_credit * log(1 + graph_narrow / close_tie)`."""
    share_damping: float = 5.0
    """`co_read_share` is the number of readers of both books, divided by the first's popularity plus this."""
    degree_damping: float = 0.35
    """An entity's weight for a book is `degree ** -degree_damping`, where the degree is its number of books."""
    usual_loyalty: float = 0.1
    """The prior for loyalty: the share of an entity's reads made by readers who had read it before."""
    normalised_names: bool = True
    """Whether each person and series is one entity however it is spelt. A book that is folded in must match."""


class VoteConstants(NamedTuple):
    """How much a reader's ratings count. It is a tuple so that a Numba kernel can take it."""

    spread_prior_ratings: float = 20.0
    """The weight, in ratings, of the library's noise variance as a prior for a reader's own."""
    most_precision: float = 1.4
    """The cap on a reader's precision, as a multiple of an ordinary reader's."""
    ratings_to_half_trust: float = 0.25


class BookScoreConstants(Frozen):
    seasoned_prior_votes: float = 30.0
    """The weight, in votes, of the library's usual histogram as a prior for a book's seasoned raters."""
    tolerated_excess: float = 1.3
    tolerated_deviations: float = 2.0
    """A star value's count is capped at `tolerated_excess` times its expectation, plus this many deviations."""
    capping_passes: int = 3
    misfit_variance: float = 0.02**2
    """The variance added to every interval.

    Bias is not quite additive at the ends of the scale, and no number of ratings removes that error.
    """


class TrendingConstants(Frozen):
    half_life: float = 30.0 * 86_400
    """The half-life of a read's weight, in seconds."""
    undated_weight: float = 0.05
    """An undated read counts as one of about four months ago."""


FEWEST_READERS = 3
"""The privacy threshold: what fewer readers did could be traced to one. It applies to every bundle, however old."""
RECOMMENDER = RecommenderConstants()
RECORD_BANDS = (5, 15, 50)
"""The rating counts at which a rater enters the next band. Raters in the last band are called seasoned."""
