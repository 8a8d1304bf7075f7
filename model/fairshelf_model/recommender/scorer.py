"""Makes a list: retrieves candidates, computes their features and ranks them.

Serving, evaluation and the ranker's training lists all use this scorer.
"""

from typing import NamedTuple, Protocol

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender import recency
from fairshelf_model.recommender.bikagcn.vectors import FoldedIn
from fairshelf_model.recommender.candidates import transitions
from fairshelf_model.recommender.candidates.retriever import FoldInRetriever, Retriever
from fairshelf_model.recommender.candidates.sources import SOURCES
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.ranking.features.graph import CLOSE_TIE
from fairshelf_model.recommender.ranking.features.groups import FeatureExtractor
from fairshelf_model.recommender.ranking.ranker import Ranker
from fairshelf_model.recommender.recommender import Recommender
from fairshelf_model.recommender.request import NO_BOOKS, Candidates, Request
from fairshelf_model.top_k import sorted_top_k, top_k
from fairshelf_model.trending import NO_READS, RecentReads

_SHARE_OF_ALL_TIME = np.float32(0.5)
_NO_CANDIDATES = np.zeros(0, np.int32)


class Ranking(NamedTuple):
    books: Ints
    scores: Floats


class Trends(Protocol):
    def recent(self) -> RecentReads: ...


class Scorer:
    def __init__(
        self,
        recommender: Recommender,
        index: Retriever,
        folded: FoldedIn | None = None,
        withheld: Mask = NO_BOOKS,
        trending: Trends | None = None,
    ) -> None:
        """The `withheld` books count as unread, and must be the last ones in `folded`."""
        vectors, ranker = recommender.embeddings.vectors, recommender.ranker
        self.recommender, self.folded, self._withheld = recommender, folded or FoldedIn.none(vectors), withheld
        self._trending = trending
        self._retriever = FoldInRetriever(index, vectors, self.folded, withheld)
        self._features = FeatureExtractor(ranker.inputs if ranker else (), recommender.book_feature_names)
        anonymous = np.pad(
            recommender.anonymous_reads, (0, len(recommender.popularity) - len(recommender.anonymous_reads))
        )
        self._log_popularity = np.log1p(recommender.popularity + anonymous)
        self._blended = NO_READS, self._log_popularity

    def recommend(
        self,
        history: WeightedHistory,
        allowed: Mask,
        count: int,
        favoured: Mask | None = None,
        shortlist: int | None = None,
        unread: Mask = NO_BOOKS,
    ) -> Ranking:
        """Returns the top `count` allowed books, best first, or all of them if there are fewer.

        A reader who has liked nothing gets popular books, the `favoured` ones first. A book in the history that is
        marked `unread` contributes only its entities.
        """
        constants, ranker = self.recommender.constants, self.recommender.ranker
        request, shortlist = self.request(history, allowed, unread), max(shortlist or constants.shortlist, 2 * count)
        liked = len(request.embedded.books)
        if liked:
            candidates = self.candidates(request, shortlist)
            scores = self._ranker_scores(ranker, request, candidates) if ranker else candidates.embedding_scores
        else:
            popular = self._popularity(request.recent)
            if favoured is not None:
                popular = popular + np.float32(constants.favourite_boost) * favoured
            books = top_k(popular, shortlist, allowed)
            if not len(request.disliked.books):
                return Ranking(*sorted_top_k(books, popular[books], count))
            candidates, scores = self.with_similarities(request, books), popular[books]
        if len(request.disliked.books):
            # This is a rule, not a feature: people do read similar books after a dislike, and a ranker would learn
            # that.
            strength = constants.aversion / max(liked, 1) ** 0.5
            _penalise(scores, candidates.cosines[liked:], request.disliked.weights, strength)
        return Ranking(*sorted_top_k(candidates.books, scores, count))

    def request(self, history: WeightedHistory, allowed: Mask, unread: Mask = NO_BOOKS) -> Request:
        model, fade_days = self.recommender, self.recommender.constants.fade_days
        liked, disliked = model.latest(history)
        if fade_days:
            faded = recency.by_age(liked.weights, liked.times, fade_days)
            liked = WeightedHistory(liked.books, faded, liked.reader, liked.times)
        seeds = _without(liked, unread if len(unread) else self._withheld)
        # A withheld book has been folded in, so its embedding owes nothing to its readers.
        embedded = seeds if len(unread) else liked
        query = model.embeddings.query(embedded, self.folded)
        recent = self._trending.recent() if self._trending and model.contents else NO_READS
        entities = model.paths.entity_sums(liked)
        return Request(
            model, self._retriever, liked, entities, seeds, embedded, disliked, query, allowed, self._withheld, recent
        )

    def candidates(self, request: Request, shortlist: int) -> Candidates:
        books: Ints = _NO_CANDIDATES
        for name, share in self.recommender.sources.items():
            more = SOURCES[name].retrieve(request, books, int(share * shortlist))
            books = np.concatenate([books, more], dtype=np.int32) if len(books) else more
        # A slip in one source must not give a child an adult's book.
        return self.with_similarities(request, books[request.allowed[books]])

    def read_together(self, own: Ints, books: Ints, least_readers: float) -> Ints:
        """Returns the book in `own` most read with each of `books`, or -1 if too few people read both."""
        model = self.recommender
        least_shares = least_readers / (model.popularity[own] + model.constants.share_damping)
        return model.paths.read_together(own, least_shares, books)

    def read_after(self, own: Ints, books: Ints, least_readers: float) -> Ints:
        """Returns the book in `own` that each of `books` most often follows, or -1 if too few people read them so."""
        return transitions.read_after(self.recommender, own, books, least_readers)

    def with_similarities(self, request: Request, books: Ints) -> Candidates:
        own = request.embedded.books
        if len(request.disliked.books):
            own = np.concatenate([own, request.disliked.books])
        products = self.recommender.embeddings.compare(request.query, books, own, self.folded)
        return Candidates(books, products[0], products[1:])

    def _popularity(self, recent: RecentReads) -> Floats:
        """Returns each book's log popularity, in which recent reads count most. It is kept until they change."""
        if recent is not self._blended[0]:
            blended, count = (
                _SHARE_OF_ALL_TIME * self._log_popularity,
                min(len(recent.scores), len(self._log_popularity)),
            )
            blended[:count] += np.log1p(recent.scores[:count])
            self._blended = recent, blended
        return self._blended[1]

    def _ranker_scores(self, ranker: Ranker, request: Request, candidates: Candidates) -> Floats:
        features, books = self._features(request, candidates), candidates.books
        trained, constants = len(self.recommender.embeddings.vectors), self.recommender.constants
        if not (len(self.folded.books) and len(books) and books[books.argmax()] >= trained):
            return ranker.scores(features)
        # The ranker penalises a lack of co-reading, but a new book has had no chance to be co-read.
        credit: Floats = np.log1p(features[ranker.inputs.index(CLOSE_TIE)] / constants.close_tie)
        return ranker.scores(features) + credit * constants.new_book_credit * (books >= trained)


def best_allowed(scores: Floats, allowed: Mask, count: int) -> Ranking:
    """Returns the top `count` allowed books, given a score for every book."""
    books = top_k(scores, count, allowed)
    return Ranking(*sorted_top_k(books, scores[books], count))


def _without(history: WeightedHistory, marked: Mask) -> WeightedHistory:
    if not len(marked) or (kept := ~marked[history.books]).all():
        return history
    return WeightedHistory(history.books[kept], history.weights[kept], history.reader, history.times[kept])


@kernel(fastmath=True)
def _penalise(scores: Floats, cosines: Floats, weights: Floats, strength: float) -> None:
    """Lowers the scores of the books that are near disliked ones, whose `weights` are below zero."""
    for own in range(len(weights)):
        weight = np.float32(strength * weights[own])
        for place in range(len(scores)):
            scores[place] += weight * max(cosines[own, place], np.float32(0)) ** 2
