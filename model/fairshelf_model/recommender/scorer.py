"""The one scorer behind HTTP, evaluation and the ranker's training lists."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.constants import RECOMMENDER, RecommenderConstants
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.embeddings import Embeddings, Query
from fairshelf_model.recommender.feedback import Taste, latest
from fairshelf_model.recommender.largest import largest, leaders
from fairshelf_model.recommender.paths import NO_BOOKS, Paths
from fairshelf_model.recommender.ranker import INPUTS, Ranker
from fairshelf_model.recommender.retrieval import Retriever
from fairshelf_model.recommender.vectors import Placed, with_placed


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
    constants: RecommenderConstants = RECOMMENDER

    def latest(self, taste: Taste) -> tuple[Taste, Taste]:
        return latest(taste, self.constants.latest_likes, self.constants.latest_dislikes)


class Ranking(NamedTuple):
    books: Ints
    scores: Floats


class Scorer:
    def __init__(
        self, recommender: Recommender, retriever: Retriever, placed: Placed | None = None, withheld: Mask = NO_BOOKS
    ) -> None:
        """The `withheld` books are placed too, but are searched for only when the others run out."""
        self.recommender, self._retriever, self._withheld = recommender, retriever, withheld
        self.placed = placed or Placed.none(recommender.embeddings.vectors)
        searched = len(self.placed.books) - np.count_nonzero(withheld)
        self._searched = self.placed._replace(books=self.placed.books[:searched])
        anonymous = np.pad(
            recommender.anonymous_reads, (0, len(recommender.popularity) - len(recommender.anonymous_reads))
        )
        self._appeal = np.log1p(recommender.popularity + anonymous)

    def recommend(
        self,
        taste: Taste,
        allowed: Mask,
        count: int,
        favoured: Mask | None = None,
        shortlist: int | None = None,
        unread: Mask = NO_BOOKS,
    ) -> Ranking:
        """The best `count` of the allowed books, best first; all of them if there are fewer.

        A reader who has liked nothing gets popular books, the `favoured` ones first.
        Of the reader's books that are marked `unread`, only the entities count.
        """
        embeddings, ranker, constants = self.recommender.embeddings, self.recommender.ranker, self.recommender.constants
        every, disliked = self.recommender.latest(taste)
        every, seeds = _read_first(every, unread if len(unread) else self._withheld)
        # A withheld book has a vector from its entities, which can stand in for its trained one.
        liked = Taste(every.books[:seeds], every.liking[:seeds], every.reader) if len(unread) else every
        query, shortlist = self.query(liked), max(shortlist or constants.shortlist, 2 * count)
        if not len(liked.books):
            appeal = (
                self._appeal if favoured is None else self._appeal + np.float32(constants.favourite_boost) * favoured
            )
            books = largest(appeal, shortlist, allowed)
            scores = appeal[books]
        elif ranker is None:
            # With no paths to add to it, a reader-neutral search has to reach further.
            books = self._retrieve(query, 2 * shortlist, allowed)
            scores = embeddings.compare(query, books, liked.books[:0], self.placed)[0]
        else:
            retrieved = self._retrieve(query, shortlist // 2, allowed)
            found = self.recommender.paths.follow(every, retrieved, shortlist // 2, allowed, seeds, self._withheld)
            books, scores = found[0], self._ranked(ranker, found[0], self._inputs(liked, query, *found))
        if len(disliked.books):
            # A rule, not an input: people do read on after a book they disliked, and a ranker learns that.
            compared = embeddings.compare(query, books, disliked.books, self.placed)
            _avert(scores, compared, disliked.liking, constants.aversion / max(len(liked.books), 1) ** 0.5)
        return Ranking(*leaders(books, scores, count))

    def read_together(self, own: Ints, books: Ints, least_readers: float) -> Ints:
        """For each of `books`, the one of `own` with the strongest path that enough people took, or -1."""
        model = self.recommender
        return model.paths.read_together(
            own, least_readers / (model.popularity[own] + model.constants.share_damping), books
        )

    def query(self, liked: Taste) -> Query:
        return self.recommender.embeddings.query(liked, self.placed)

    def candidates(self, liked: Taste, query: Query, retrieved: Ints, extra: int, allowed: Mask) -> tuple[Ints, Floats]:
        """The retrieved books and `extra` more found by paths, with their (INPUTS, candidates).

        No input depends on the other candidates, so a filter never changes a book's score.
        """
        books, evidence = self.recommender.paths.follow(liked, retrieved, extra, allowed)
        return books, self._inputs(liked, query, books, evidence)

    def _inputs(self, liked: Taste, query: Query, books: Ints, evidence: Floats) -> Floats:
        model = self.recommender
        compared = model.embeddings.compare(query, books, liked.books, self.placed)
        return _inputs(books, evidence, compared, liked.books, liked.liking, model.popularity, model.book_facts)

    def _retrieve(self, query: Query, count: int, allowed: Mask) -> Ints:
        trained = self.recommender.embeddings.vectors
        indexed = allowed > self._withheld if len(self._withheld) else allowed
        found = self._retriever.search(query.vector, count, indexed[: len(trained)])
        placed = self._searched if len(found) == count else self.placed
        return with_placed(found, query.vector, count, allowed, trained, placed) if len(placed.books) else found

    def _ranked(self, ranker: Ranker, books: Ints, inputs: Floats) -> Floats:
        trained = len(self.recommender.embeddings.vectors)
        if not (len(self.placed.books) and len(books) and books[books.argmax()] >= trained):
            return ranker.scores(inputs)
        # The ranker holds a lack of co-reading against a book, but a new one has had no chance of any.
        constants = self.recommender.constants
        credit: Floats = (
            np.log1p(inputs[INPUTS.index("graph_narrow")] / constants.close_tie) * constants.new_book_credit
        )
        credit *= books >= trained
        return ranker.scores(inputs) + credit


def _read_first(liked: Taste, unread: Mask) -> tuple[Taste, int]:
    """With the unread books moved to the end, and the count of the others."""
    if not len(unread) or not (marked := unread[liked.books]).any():
        return liked, len(liked.books)
    order = marked.argsort(kind="stable")
    return Taste(liked.books[order], liked.liking[order], liked.reader), len(order) - int(np.count_nonzero(marked))


def best_allowed(scores: Floats, allowed: Mask, count: int) -> Ranking:
    """From a score for every book."""
    books = largest(scores, count, allowed)
    return Ranking(*leaders(books, scores[books], count))


@kernel(fastmath=True)
def _avert(scores: Floats, compared: Floats, liking: Floats, strength: float) -> None:
    """`liking` is below zero."""
    for own in range(len(liking)):
        weight = np.float32(strength * liking[own])
        for place in range(len(scores)):
            scores[place] += weight * max(compared[own + 1, place], np.float32(0)) ** 2


@kernel(fastmath=True)
def _inputs(
    books: Ints,
    evidence: Floats,
    compared: Floats,
    liked: Ints,
    liking: Floats,
    popularity: Floats,
    book_facts: Floats,
) -> Floats:
    """In the order of INPUTS."""
    nearness = len(evidence)
    inputs = np.zeros((nearness + 4 + book_facts.shape[1], len(books)), np.float32)
    history, history_popularity = 0.0, 0.0
    for own in range(len(liked)):
        history += liking[own]
        history_popularity += np.log1p(popularity[liked[own]]) / len(liked)
        weight = np.float32(liking[own] / np.sqrt(max(popularity[liked[own]], 1)))
        for place in range(len(books)):
            inputs[nearness, place] += weight * max(compared[own + 1, place], np.float32(0)) ** 4
    history = np.log1p(history)
    for channel in range(nearness):
        for place in range(len(books)):
            inputs[channel, place] = evidence[channel, place]
    for place, book in enumerate(books):
        inputs[nearness + 1, place] = compared[0, place]
        inputs[nearness + 2, place], inputs[nearness + 3, place] = history, history_popularity
        for fact in range(book_facts.shape[1]):
            inputs[nearness + 4 + fact, place] = book_facts[book, fact]
    return inputs
