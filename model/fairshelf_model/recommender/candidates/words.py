"""Retrieves the books whose title, authors and subjects share words with the reader's books."""

from fairshelf_model.arrays import Ints
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.candidates.sparse_sums import best_new, row_sums
from fairshelf_model.recommender.recency import FADED
from fairshelf_model.recommender.request import NO_BOOKS, Request
from fairshelf_model.top_k import top_k

_WORDS = 64


def _retrieve(request: Request, found: Ints, count: int) -> Ints:
    texts, scratch = request.contents.texts, request.model.paths.scratch
    words, weights = row_sums(request.liked.books, request.liked.weights[FADED], texts.words_of, texts.sums)
    chosen = top_k(weights, _WORDS)
    books, scores = row_sums(words[chosen], weights[chosen], texts.books_of, scratch.sums)
    return best_new(books, scores, found, count, request.allowed, NO_BOOKS, scratch.places)


SOURCE = Source("words", 0.375, _retrieve, needs_dates=True)
