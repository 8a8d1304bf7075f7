"""The trained recommender and rating model, as a bundle stores them."""

from dataclasses import dataclass

from fairshelf_model.config import TrainingConfig
from fairshelf_model.library import Interactions, MostRead
from fairshelf_model.ratings.estimator import Estimator
from fairshelf_model.recommender.feedback import FeedbackScale, WeightedHistory, feedback_weights
from fairshelf_model.recommender.recommender import Recommender
from fairshelf_model.report import Report
from fairshelf_model.trending import Trending


@dataclass(frozen=True)
class Model:
    config: TrainingConfig
    report: Report
    recommender: Recommender
    ratings: Estimator
    trending: Trending
    feedback: FeedbackScale
    most_read: MostRead

    def weigh(self, history: Interactions, reader: int | None) -> WeightedHistory:
        """Returns one reader's weighted history, with each rating corrected for that reader's bias."""
        weights = feedback_weights(history, self.ratings.reader(history).bias, self.feedback)
        return WeightedHistory(history.books, weights, reader, history.times)
