"""A published model, loaded and kept up to date with the store."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairshelf.bundles import Bundles
from fairshelf.knowledge import links_of
from fairshelf.store.books import Book
from fairshelf.store.models import ModelRow
from fairshelf_model import bundle
from fairshelf_model.arrays import Ints
from fairshelf_model.demand import LiveDemand
from fairshelf_model.library import Interactions
from fairshelf_model.model import Model
from fairshelf_model.ratings.ledger import Ledger
from fairshelf_model.recommender.faiss_index import FaissRetriever
from fairshelf_model.recommender.fresh import FreshRecommender
from fairshelf_model.recommender.scorer import Scorer
from fairshelf_model.warming import exercise_kernels


@dataclass(frozen=True)
class LiveModel:
    version: str
    change: int
    """The last change to the store that it reflects."""
    trained: Model
    recommender: FreshRecommender
    scorer: Scorer
    ledger: Ledger
    demand: LiveDemand

    @classmethod
    def load(cls, bundles: Bundles, row: ModelRow) -> Self:
        folder = bundles.fetch(row)
        trained = bundle.read_model(folder)
        index = FaissRetriever.load(folder / bundle.INDEX, trained.recommender.embeddings.vectors)
        model = cls.of(row.version, trained, index, row.change)
        exercise_kernels(trained, model.scorer)
        return model

    @classmethod
    def of(cls, version: str, trained: Model, index: FaissRetriever, change: int) -> Self:
        recommender = FreshRecommender.as_trained(trained.recommender, trained.config.recommender.network, index)
        live = Ledger(trained.ratings), LiveDemand(trained.demand, time.time())
        return cls(version, change, trained, recommender, recommender.scorer(), *live)

    def with_books(self, changed: Sequence[Book], book_count: int) -> Self:
        if not changed:
            return self
        self.ledger.make_room(book_count)
        recommender = self.recommender.with_books(
            np.array([book.key for book in changed]), links_of(changed, book_count)
        )
        return (
            self
            if recommender is self.recommender
            else replace(self, recommender=recommender, scorer=recommender.scorer())
        )

    def recount(self, readers: Ints, interactions: Interactions, book_count: int) -> None:
        """Takes in all that these readers now have, by work. Doing so twice does no harm."""
        self.ledger.recount(readers, interactions.ratings())
        self.demand.recount(readers, interactions, book_count)
