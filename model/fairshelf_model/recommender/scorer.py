"""The one scorer behind HTTP, evaluation and the ranker's training lists."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.recommender.embeddings import Embeddings, Query
from fairshelf_model.recommender.feedback import Taste
from fairshelf_model.recommender.kernels import largest
from fairshelf_model.recommender.paths import EVIDENCE, Paths
from fairshelf_model.recommender.ranker import INPUTS, Ranker
from fairshelf_model.recommender.retrieval import Retriever

SHORTLIST = 200
_LATEST_LIKES = 500
_LATEST_DISLIKES = 200
_AVERSION = 4.0
_FAVOUR = 20.0
_CLOSE_KIN = 0.1
_NEWCOMER_CREDIT = 1.2


@dataclass(frozen=True)
class Entities:
    """What places a book that is added later."""

    keys: Ints
    imported: Mask
    sizes: Ints
    table_rows: Ints
    """Each one's row in the embeddings' entity table, or -1."""


@dataclass(frozen=True)
class Recommender:
    """Everything that training learned about what to recommend."""

    embeddings: Embeddings
    popularity: Floats
    book_facts: Floats
    """(books, BOOK_FACTS)."""
    paths: Paths
    entities: Entities
    ranker: Ranker | None
    anonymous_reads: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """They count for a reader who has liked nothing, and for nothing else."""


class Ranking(NamedTuple):
    books: Ints
    scores: Floats
    personal: bool


class Vectors(Protocol):
    def query(self, taste: Taste) -> Query: ...
    def scores(self, query: Query, books: Ints) -> Floats: ...
    def directions(self, books: Ints) -> Floats: ...


class Scorer:
    def __init__(self, recommender: Recommender, retriever: Retriever, vectors: Vectors | None = None) -> None:
        """`vectors` stands in for the trained embeddings once books have been added."""
        self.recommender, self._retriever = recommender, retriever
        self._vectors = vectors or recommender.embeddings
        self.log_popularity = np.log1p(recommender.popularity)
        anonymous = np.pad(
            recommender.anonymous_reads, (0, len(recommender.popularity) - len(recommender.anonymous_reads))
        )
        self._appeal = np.log1p(recommender.popularity + anonymous)
        self._nearness_weights = np.maximum(recommender.popularity, 1) ** -0.5

    def recommend(
        self, taste: Taste, allowed: Mask, count: int, favoured: Mask | None = None, shortlist: int = SHORTLIST
    ) -> Ranking:
        """The best `count` of the allowed books, best first; all of them if there are fewer.

        A reader who has liked nothing gets popular books, the `favoured` ones first.
        """
        liked, disliked = (
            _latest(taste, taste.liking > 0, _LATEST_LIKES),
            _latest(taste, taste.liking < 0, _LATEST_DISLIKES),
        )
        shortlist = max(shortlist, 2 * count)
        if not len(liked.books):
            appeal = self._appeal if favoured is None else self._appeal + np.float32(_FAVOUR) * favoured
            books = largest(np.where(allowed, appeal, np.float32(-np.inf)), shortlist)
            scores = appeal[books]
        elif self.recommender.ranker is None:
            query = self._vectors.query(liked)
            books = self._retriever.search(query.vector, shortlist, allowed)
            scores = self._vectors.scores(query, books)
        else:
            books, inputs = self.shortlist(liked, allowed, shortlist)
            scores = self.recommender.ranker.scores(inputs)
            if (is_new := books >= len(self.recommender.embeddings.vectors)).any():
                # The ranker holds a lack of co-reading against a book, but a new one has had no chance of any.
                kinship = np.log1p(inputs[:, INPUTS.index("graph_narrow")] / _CLOSE_KIN)
                scores += is_new * _NEWCOMER_CREDIT * kinship
        if len(disliked.books):
            scores = scores - _AVERSION * self._aversion(books, disliked) / max(len(liked.books), 1) ** 0.5
        best = np.lexsort((books, -scores))[:count]
        return Ranking(books[best], scores[best], personal=len(liked.books) > 0)

    def shortlist(self, liked: Taste, allowed: Mask, size: int = SHORTLIST) -> tuple[Ints, Floats]:
        """Candidates, half by embedding and half by paths, with their (candidates, INPUTS).

        No input depends on the other candidates, so a filter never changes a book's score.
        """
        model = self.recommender
        liked = _latest(liked, liked.liking > 0, _LATEST_LIKES)
        query = self._vectors.query(liked)
        retrieved = self._retriever.search(query.vector, size // 2, allowed)
        books, evidence = model.paths.follow(liked, retrieved, size // 2, allowed)
        inputs = np.empty((len(books), len(INPUTS)), np.float32)
        inputs[:, : len(EVIDENCE)] = evidence
        rest = inputs[:, len(EVIDENCE) :]
        rest[:, 0] = np.square(self._closeness(books, liked)) @ (liked.liking * self._nearness_weights[liked.books])
        rest[:, 1] = self._vectors.scores(query, books)
        rest[:, 2] = np.log1p(liked.liking.sum())
        rest[:, 3] = self.log_popularity[liked.books].mean()
        rest[:, 4:] = model.book_facts[books]
        return books, inputs

    def _closeness(self, books: Ints, own: Taste) -> Floats:
        """(books, own books): the squared cosine where it is positive."""
        directions = self._vectors.directions
        return np.square(np.maximum(directions(books) @ directions(own.books).T, 0))

    def _aversion(self, books: Ints, disliked: Taste) -> Floats:
        """A rule, not an input: people do read on after a book they disliked, and a ranker learns that."""
        return self._closeness(books, disliked) @ -disliked.liking


def _latest(taste: Taste, chosen: Mask, count: int) -> Taste:
    return Taste(taste.books[chosen][-count:], taste.liking[chosen][-count:], taste.reader)
