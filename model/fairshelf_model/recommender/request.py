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


class LikedBooks(NamedTuple):
    """Some of the books that a reader liked, newest first."""

    books: Ints
    weights: Floats
    """A row for each of `recency.WEIGHTINGS`. A model that was not trained forward in time gets only the first."""

    def where(self, kept: Mask) -> "LikedBooks":
        return self if kept.all() else LikedBooks(self.books[kept], self.weights.compress(kept, 1))


class Request(NamedTuple):
    """The inputs for one list.

    `liked`, `seeds` and `embedded` are the same, unless `privacy.py` has some of the reader's books count as unread.
    """

    model: Recommender
    retriever: Retriever
    liked: LikedBooks
    """Use these for anything that comes from the catalogue."""
    times: Floats
    """When the reader had each of `liked`, or NaN."""
    seeds: LikedBooks
    """The liked books whose co-reading data may be used."""
    embedded: LikedBooks
    """The liked books whose embeddings may be used."""
    disliked: WeightedHistory
    query: Query
    allowed: Mask
    withheld: Mask
    """Marks the books that must not be retrieved or scored from other readers' data. It may be `NO_BOOKS`."""
    recent: RecentReads
    """The trending scores, which are empty for a model that was not trained forward in time."""

    @property
    def contents(self) -> ContentTables:
        assert self.model.contents, "only a source or feature that needs dates may use the contents"
        return self.model.contents


class Candidates(NamedTuple):
    books: Ints
    embedding_scores: Floats
    cosines: Floats
    """The cosines with shape (history, candidates). The rows are `Request.embedded`, then `Request.disliked`."""
