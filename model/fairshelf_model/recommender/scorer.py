"""The one scorer behind HTTP, evaluation and the ranker's training lists."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numba import njit

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.recommender.embeddings import Embeddings, Query
from fairshelf_model.recommender.feedback import Taste, latest
from fairshelf_model.recommender.largest import largest, leaders
from fairshelf_model.recommender.paths import Paths
from fairshelf_model.recommender.ranker import INPUTS, Ranker
from fairshelf_model.recommender.retrieval import Retriever

SHORTLIST = 200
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


class Candidates(NamedTuple):
    books: Ints
    inputs: Floats
    """(INPUTS, books)."""
    directions: Floats


class Vectors(Protocol):
    def query(self, taste: Taste) -> Query: ...
    def locate(self, query: Query, books: Ints) -> tuple[Floats, Floats]: ...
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

    def recommend(
        self, taste: Taste, allowed: Mask, count: int, favoured: Mask | None = None, shortlist: int = SHORTLIST
    ) -> Ranking:
        """The best `count` of the allowed books, best first; all of them if there are fewer.

        A reader who has liked nothing gets popular books, the `favoured` ones first.
        """
        liked, disliked = latest(taste)
        shortlist = max(shortlist, 2 * count)
        if not len(liked.books):
            appeal = self._appeal if favoured is None else self._appeal + np.float32(_FAVOUR) * favoured
            books, scores = best_allowed(appeal, allowed, shortlist)
            directions = self._vectors.directions(books)
        elif self.recommender.ranker is None:
            query = self._vectors.query(liked)
            books = self._retriever.search(query.vector, shortlist, allowed)
            scores, directions = self._vectors.locate(query, books)
        else:
            query = self._vectors.query(liked)
            retrieved = self._retriever.search(query.vector, shortlist // 2, allowed)
            books, inputs, directions = self.candidates(liked, query, retrieved, shortlist // 2, allowed)
            scores = self._ranked(self.recommender.ranker, books, inputs)
        if len(disliked.books):
            # A rule, not an input: people do read on after a book they disliked, and a ranker learns that.
            cosines = self._vectors.directions(disliked.books) @ directions.T
            _avert(scores, cosines, disliked.liking, _AVERSION / max(len(liked.books), 1) ** 0.5)
        return Ranking(*leaders(books, scores, count))

    def candidates(self, liked: Taste, query: Query, retrieved: Ints, extra: int, allowed: Mask) -> Candidates:
        """The retrieved books and `extra` more found by paths.

        No input depends on the other candidates, so a filter never changes a book's score.
        """
        model = self.recommender
        books, evidence = model.paths.follow(liked, retrieved, extra, allowed)
        scores, directions = self._vectors.locate(query, books)
        cosines = self._vectors.directions(liked.books) @ directions.T
        inputs = _inputs(
            books, evidence, scores, cosines, liked.books, liked.liking, model.popularity, model.book_facts
        )
        return Candidates(books, inputs, directions)

    def _ranked(self, ranker: Ranker, books: Ints, inputs: Floats) -> Floats:
        trained = len(self.recommender.embeddings.vectors)
        if len(self.recommender.popularity) == trained:
            return ranker.scores(inputs)
        # The ranker holds a lack of co-reading against a book, but a new one has had no chance of any.
        credit: Floats = np.log1p(inputs[INPUTS.index("graph_narrow")] / _CLOSE_KIN) * _NEWCOMER_CREDIT
        credit *= books >= trained
        return ranker.scores(inputs) + credit


def best_allowed(scores: Floats, allowed: Mask, count: int) -> Ranking:
    """From a score for every book."""
    books = largest(scores, count, allowed)
    return Ranking(*leaders(books, scores[books], count))


@njit(cache=True, fastmath=True)
def _avert(scores: Floats, cosines: Floats, liking: Floats, strength: float) -> None:
    """`cosines` is (disliked, books), and `liking` is below zero."""
    for own in range(len(liking)):
        weight = np.float32(strength * liking[own])
        for place in range(len(scores)):
            scores[place] += weight * max(cosines[own, place], np.float32(0)) ** 2


@njit(cache=True, fastmath=True)
def _inputs(
    books: Ints,
    evidence: Floats,
    scores: Floats,
    cosines: Floats,
    liked: Ints,
    liking: Floats,
    popularity: Floats,
    book_facts: Floats,
) -> Floats:
    """In the order of INPUTS. `cosines` is (liked, books)."""
    nearness = len(evidence)
    inputs = np.zeros((nearness + 4 + book_facts.shape[1], len(books)), np.float32)
    history, history_popularity = 0.0, 0.0
    for own in range(len(liked)):
        history += liking[own]
        history_popularity += np.log1p(popularity[liked[own]]) / len(liked)
        weight = np.float32(liking[own] / np.sqrt(max(popularity[liked[own]], 1)))
        for place in range(len(books)):
            inputs[nearness, place] += weight * max(cosines[own, place], np.float32(0)) ** 4
    history = np.log1p(history)
    for channel in range(nearness):
        for place in range(len(books)):
            inputs[channel, place] = evidence[channel, place]
    for place, book in enumerate(books):
        inputs[nearness + 1, place] = scores[place]
        inputs[nearness + 2, place], inputs[nearness + 3, place] = history, history_popularity
        for fact in range(book_facts.shape[1]):
            inputs[nearness + 4 + fact, place] = book_facts[book, fact]
    return inputs
