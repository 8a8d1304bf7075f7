"""What training measured on its own validation data."""

from typing import Literal

from fairshelf_model.config import Frozen


class RankingReport(Frozen):
    """Recall and NDCG at 20, on the held-out reads of readers whom the ranker was not fitted on.

    They are None where the library is too small to hold any out.
    """

    split: Literal["random", "time"] = "random"
    """With `time`, the latest visits were replayed in order, and the kNN baseline also has TF-IDF."""
    fade_days: float | None = None
    """The age at which a reader's book counts half."""
    readers: int = 0
    recall: float | None = None
    ndcg: float | None = None
    popular_recall: float | None = None
    popular_ndcg: float | None = None
    knn_recall: float | None = None
    knn_ndcg: float | None = None
    published_recall: float | None = None
    """The recall with the published network swapped in. That network has seen these reads, so it should do better."""
    standard_error: float | None = None
    """The standard error of the difference in recall from a baseline: the larger of the two baselines'."""
    curve: list[float] = []
    """The network's validation NDCG at 100 after each epoch."""


class RatingReport(Frozen):
    """The rating model's fitted figures. Spreads are standard deviations, in stars."""

    ratings: int
    mean: float
    rating_spread: float
    bias_spread: float
    quality_spread: float
    """The spread of books' quality around their priors."""
    rmse_without_taste: float | None
    rmse_with_taste: float | None


class Report(Frozen):
    books: int
    readers: int
    interactions: int
    ranking: RankingReport
    ratings: RatingReport
