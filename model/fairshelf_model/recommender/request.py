"""The inputs that candidate sources and features get for one list."""

from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.recommender.bikagcn.embeddings import Query
from fairshelf_model.recommender.candidates.retriever import Retriever
from fairshelf_model.recommender.content_tables import ContentTables
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.recommender import Recommender
from fairshelf_model.trending import RecentReads

NO_BOOKS = np.zeros(0, bool)
"""An empty mask, which marks no book and avoids an array as long as the catalogue."""


class Request(NamedTuple):
    """The inputs for one list.

    `liked`, `seeds` and `embedded` are the same, unless `privacy.py` has some of the reader's books count as unread.
    """

    model: Recommender
    retriever: Retriever
    liked: WeightedHistory
    """The reader's liked books, newest first and faded by age. Use these for anything that comes from the catalogue."""
    entities: tuple[Ints, Floats]
    """The entities of `liked`, each with the sum of its books' weights."""
    seeds: WeightedHistory
    """The liked books whose co-reading data may be used."""
    embedded: WeightedHistory
    """The liked books whose embeddings may be used."""
    disliked: WeightedHistory
    query: Query
    allowed: Mask
    withheld: Mask
    """Marks the books that must not be retrieved or scored from other readers' data. It may be `NO_BOOKS`."""
    recent: RecentReads
    """The trending scores. They are empty for a model that was not trained forward in time."""

    @property
    def contents(self) -> ContentTables:
        assert self.model.contents, "only a source or feature that needs dates may use the contents"
        return self.model.contents


class Candidates(NamedTuple):
    books: Ints
    embedding_scores: Floats
    cosines: Floats
    """The cosines with shape (history, candidates). The rows are `Request.embedded`, then `Request.disliked`."""
