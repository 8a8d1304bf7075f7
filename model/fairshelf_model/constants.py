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
    """A list draws on only so many of the reader's books."""
    aversion: float = 4.0
    """How far a disliked book lowers the scores of the books near it."""
    favourite_boost: float = 20.0
    """What a favourite genre adds to the log popularity of a book, for a reader who has liked nothing."""
    new_book_credit: float = 1.2
    close_tie: float = 0.1
    """A book added since training gains `new_book_credit * log(1 + graph_narrow / close_tie)`."""
    share_damping: float = 5.0
    """`co_read_share` is the readers of both books, over the popularity of the first plus this."""
    degree_damping: float = 0.35
    """A book weighs each of its entities by the entity's number of books to minus this power."""
    usual_loyalty: float = 0.1
    """The prior share of an entity's reads that are a return to it."""


class VoteConstants(NamedTuple):
    """How much a reader's ratings count. It is a tuple so that a Numba kernel can take it."""

    spread_prior_ratings: float = 20.0
    """The library's usual noise weighs as much as so many of the reader's own ratings."""
    most_precision: float = 1.4
    """However steady a reader seems, they count for at most this many ordinary ones."""
    ratings_to_half_trust: float = 0.25


class BookScoreConstants(Frozen):
    seasoned_prior_votes: float = 30.0
    """The library's usual histogram weighs as much as so many seasoned raters."""
    tolerated_excess: float = 1.3
    tolerated_deviations: float = 2.0
    """A count of one star is capped at this multiple of what is expected, plus so many standard deviations."""
    capping_passes: int = 3
    misfit_variance: float = 0.02**2
    """The ends of the scale keep bias from being quite additive, and no count of ratings removes that error."""


class TrendingConstants(Frozen):
    half_life: float = 30.0 * 86_400
    """In seconds."""
    undated_weight: float = 0.05
    """An undated read counts as one of about four months ago."""


FEWEST_READERS = 3
"""What fewer people did could be traced to one of them. This one holds for every bundle, however old."""
RECOMMENDER = RecommenderConstants()
RECORD_BANDS = (5, 15, 50)
"""A rater's band is how many of these counts of ratings they have reached. The last band is the seasoned one."""
