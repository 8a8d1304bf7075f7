"""A published model, loaded and kept up to date with the store."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairshelf.bundles.repository import Bundles
from fairshelf.domain.knowledge_graph import contents_of, links_of
from fairshelf.domain.records import Book
from fairshelf.serving.state.work_scorer import WorkScorer
from fairshelf.store.models import ModelRow
from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.library import Interactions, MostRead
from fairshelf_model.model import Model
from fairshelf_model.ratings.live_scores import LiveScores
from fairshelf_model.recommender.candidates.faiss_index import FaissRetriever
from fairshelf_model.recommender.fold_in import FoldIn
from fairshelf_model.recommender.privacy import PrivateScorer, RareBooks
from fairshelf_model.trending import LiveTrending
from fairshelf_model.warm_up import warm_up


@dataclass(frozen=True)
class LiveModel:
    """A trained model with the parts that change between trainings: folded-in books, live scores and trending."""

    version: str
    change: int
    """The number of the last change to the store that this model reflects."""
    trained: Model
    recommender: FoldIn
    rare: RareBooks
    scorer: WorkScorer
    live_scores: LiveScores

    @classmethod
    def load(cls, bundles: Bundles, row: ModelRow) -> Self:
        trained, index_file = bundles.open(row)
        index = FaissRetriever.load(index_file, trained.recommender.embeddings.vectors)
        model = cls.of(row.version, trained, index, row.change)
        warm_up(trained, model.recommender.scorer())
        return model

    @classmethod
    def of(cls, version: str, trained: Model, index: FaissRetriever, change: int) -> Self:
        trending = LiveTrending(trained.trending, time.time())
        recommender = FoldIn.as_trained(trained.recommender, trained.config.recommender.network, index, trending)
        rare = RareBooks.of(recommender, trained.feedback)
        scorer = WorkScorer(PrivateScorer(recommender, rare), np.arange(trained.report.books), MostRead())
        return cls(version, change, trained, recommender, rare, scorer, LiveScores(trained.ratings))

    def with_books(self, changed: Sequence[Book], book_count: int) -> Self:
        """Returns the model with new and edited books folded in."""
        if not changed:
            return self
        self.live_scores.make_room(book_count)
        keys = np.array([book.key for book in changed])
        recommender = self.recommender
        if self.trained.recommender.contents:
            recommender = recommender.with_contents(keys, contents_of(changed, book_count))
        links = links_of(changed, book_count, self.trained.recommender.constants.normalised_names)
        return replace(self, recommender=recommender.with_books(keys, links))

    def with_works(self, work_of: Ints) -> Self:
        """Returns the model with a scorer for this grouping of editions. `with_books` must have seen every book."""
        return replace(
            self, scorer=WorkScorer(PrivateScorer(self.recommender, self.rare), work_of, self.trained.most_read)
        )

    def recent_reads(self) -> Floats:
        """Returns each work's trending score: its reads, decayed by age."""
        return self.recommender.trending.by_work(self.scorer.work_of_row)

    def recount(self, readers: Ints, interactions: Interactions, book_count: int) -> None:
        """Updates the live scores and trending from these readers' whole histories, by work. It is idempotent."""
        self.live_scores.recount(readers, interactions.ratings())
        self.recommender.trending.recount(readers, interactions, book_count)
