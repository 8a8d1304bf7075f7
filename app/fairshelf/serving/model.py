"""A published model, loaded and kept up to date with the store."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairshelf.bundles import Bundles
from fairshelf.knowledge import links_of
from fairshelf.records import Book
from fairshelf.serving.work_scorer import WorkScorer
from fairshelf.store.models import ModelRow
from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.demand import LiveDemand
from fairshelf_model.library import Interactions, MostRead
from fairshelf_model.model import Model
from fairshelf_model.ratings.ledger import Ledger
from fairshelf_model.recommender.faiss_index import FaissRetriever
from fairshelf_model.recommender.fresh import FreshRecommender
from fairshelf_model.recommender.privacy import PrivateScorer, RareBooks
from fairshelf_model.warming import exercise_kernels


@dataclass(frozen=True)
class LiveModel:
    version: str
    change: int
    """The last change to the store that it reflects."""
    trained: Model
    recommender: FreshRecommender
    rare: RareBooks
    scorer: WorkScorer
    ledger: Ledger
    demand: LiveDemand

    @classmethod
    def load(cls, bundles: Bundles, row: ModelRow) -> Self:
        trained, index_file = bundles.open(row)
        index = FaissRetriever.load(index_file, trained.recommender.embeddings.vectors)
        model = cls.of(row.version, trained, index, row.change)
        exercise_kernels(trained, model.recommender.scorer())
        return model

    @classmethod
    def of(cls, version: str, trained: Model, index: FaissRetriever, change: int) -> Self:
        recommender = FreshRecommender.as_trained(trained.recommender, trained.config.recommender.network, index)
        live = Ledger(trained.ratings), LiveDemand(trained.demand, time.time())
        rare = RareBooks.of(recommender, trained.feedback)
        scorer = WorkScorer(PrivateScorer(recommender, rare), np.arange(trained.report.books), MostRead())
        return cls(version, change, trained, recommender, rare, scorer, *live)

    def with_books(self, changed: Sequence[Book], book_count: int) -> Self:
        if not changed:
            return self
        self.ledger.make_room(book_count)
        keys = np.array([book.key for book in changed])
        return replace(self, recommender=self.recommender.with_books(keys, links_of(changed, book_count)))

    def with_works(self, work_of: Ints) -> Self:
        """Makes the scorer for a catalogue whose books have all been taken in."""
        return replace(
            self, scorer=WorkScorer(PrivateScorer(self.recommender, self.rare), work_of, self.trained.most_read)
        )

    def trending(self, now: float) -> Floats:
        """Each work's recent reads."""
        return self.demand.at(now, self.scorer.work_of_row)

    def recount(self, readers: Ints, interactions: Interactions, book_count: int) -> None:
        """Takes in all that these readers now have, by work. Doing so twice does no harm."""
        self.ledger.recount(readers, interactions.ratings())
        self.demand.recount(readers, interactions, book_count)
