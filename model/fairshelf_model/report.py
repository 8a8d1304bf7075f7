"""What training measured on its own validation data."""

from fairshelf_model.config import Frozen


class RankingReport(Frozen):
    """Figures at 20 on held-out reads; None where the library is too small to hold any out."""

    readers: int = 0
    recall: float | None = None
    ndcg: float | None = None
    popular_recall: float | None = None
    popular_ndcg: float | None = None
    curve: list[float] = []
    """The network's validation NDCG at 100 after each round."""


class RatingReport(Frozen):
    """Spreads are standard deviations, in stars."""

    ratings: int
    mean: float
    rating_spread: float
    bias_spread: float
    quality_spread: float
    """Of books around their priors."""
    rmse_without_taste: float | None
    rmse_with_taste: float | None


class Report(Frozen):
    books: int
    readers: int
    interactions: int
    ranking: RankingReport
    ratings: RatingReport
