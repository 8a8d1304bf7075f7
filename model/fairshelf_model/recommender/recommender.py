"""A trained recommender, as a bundle holds it, and the data that it is fitted on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.constants import RECOMMENDER, RecommenderConstants
from fairshelf_model.library import KnowledgeGraph
from fairshelf_model.recommender.bikagcn.embeddings import Embeddings
from fairshelf_model.recommender.candidates.path_tables import PathTables
from fairshelf_model.recommender.content_tables import ContentTables
from fairshelf_model.recommender.feedback import WeightedHistory, latest
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.recommender.ranking.ranker import Ranker


class TrainingData(NamedTuple):
    matrix: InteractionMatrix
    graph: KnowledgeGraph
    quality: Floats
    """Each book's debiased rating, less the library's mean."""
    paths: PathTables


Tables = dict[str, NDArray[Any]]
Fit = Callable[[TrainingData], Tables]
"""A function that builds the arrays that a source or feature group needs, for `Recommender.tables`."""


@dataclass(frozen=True)
class Entities:
    """The knowledge graph's entities, as they are needed to fold in a book that is added later."""

    keys: Ints
    imported: Mask
    sizes: Ints
    table_rows: Ints
    """Each entity's row in the embeddings' entity table, or -1."""


@dataclass(frozen=True)
class Recommender:
    embeddings: Embeddings
    popularity: Floats
    """The sum of each book's positive feedback weights."""
    book_feature_names: tuple[str, ...]
    book_features: Floats
    """The book-only features, with shape (books, features)."""
    paths: PathTables
    entities: Entities
    sources: dict[str, float]
    """The candidate sources by name, in order, each with its share of the shortlist."""
    tables: Tables
    ranker: Ranker | None
    anonymous_reads: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """Each book's anonymous reads. They count only in the popular list for a reader with no liked book."""
    constants: RecommenderConstants = RECOMMENDER
    contents: ContentTables | None = None
    """Only a model that was trained forward in time has these, and the sources and features that need dates."""

    def latest(self, history: WeightedHistory) -> tuple[WeightedHistory, WeightedHistory]:
        """Returns the latest liked and disliked books, which are those that a list uses."""
        return latest(history, self.constants.latest_likes, self.constants.latest_dislikes)
