"""A published model, loaded and ready to answer."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairshelf.bundles import Bundles
from fairshelf.store.models import ModelRow
from fairshelf_model import bundle
from fairshelf_model.model import Model
from fairshelf_model.ratings.ledger import Ledger
from fairshelf_model.recommender.faiss_index import FaissRetriever
from fairshelf_model.recommender.feedback import Taste
from fairshelf_model.recommender.scorer import Scorer


@dataclass
class LiveModel:
    version: str
    trained: Model
    scorer: Scorer
    ledger: Ledger
    counted_to: int
    """The last change whose ratings the ledger holds."""

    @classmethod
    def load(cls, bundles: Bundles, row: ModelRow) -> Self:
        folder = bundles.fetch(row)
        return cls.of(row.version, bundle.read_model(folder), FaissRetriever.load(folder / bundle.INDEX), row.change)

    @classmethod
    def of(cls, version: str, trained: Model, index: FaissRetriever, change: int) -> Self:
        scorer = Scorer(trained.recommender, index)
        # The first lists load the compiled kernels, which no request should wait for.
        for size in (0, 1):
            scorer.recommend(
                Taste(np.zeros(size, np.int32), np.ones(size, np.float32)), np.ones(trained.report.books, bool), 1
            )
        return cls(version, trained, scorer, Ledger(trained.ratings), change)
