"""Retrieves the books whose title, authors and subjects share words with the reader's books."""

from fairshelf_model.arrays import Ints
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.candidates.sparse_sums import best_new, row_sums
from fairshelf_model.recommender.request import NO_BOOKS, Request
from fairshelf_model.top_k import top_k

_WORDS = 32


def _retrieve(request: Request, found: Ints, count: int) -> Ints:
    texts, scratch = request.contents.texts, request.model.paths.scratch
    words, weights = texts.profile(request.liked)
    chosen = top_k(weights, _WORDS)
    books, scores = row_sums(words[chosen], weights[chosen], texts.books_of, scratch.sums)
    return best_new(books, scores, found, count, request.allowed, NO_BOOKS, scratch.places)


SOURCE = Source("words", 0.25, _retrieve, needs_dates=True)
