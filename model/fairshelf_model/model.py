"""Both models together, as training leaves them and a bundle holds them."""

from dataclasses import dataclass

from fairshelf_model.config import TrainingConfig
from fairshelf_model.demand import Demand
from fairshelf_model.library import Interactions, MostRead
from fairshelf_model.ratings.estimator import Estimator
from fairshelf_model.recommender.feedback import FeedbackScale, Taste, liking
from fairshelf_model.recommender.scorer import Recommender
from fairshelf_model.report import Report


@dataclass(frozen=True)
class Model:
    config: TrainingConfig
    report: Report
    recommender: Recommender
    ratings: Estimator
    demand: Demand
    feedback: FeedbackScale
    most_read: MostRead

    def taste_of(self, history: Interactions, reader: int | None) -> Taste:
        """One reader's books, with each rating read against that reader's bias."""
        return Taste(history.books, liking(history, self.ratings.reader(history).bias, self.feedback), reader)
