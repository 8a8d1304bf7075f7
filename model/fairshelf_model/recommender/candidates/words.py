"""Retrieves the books whose title, authors and subjects share words with the reader's books."""

from fairshelf_model.arrays import Csr, Floats, Ints
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.candidates.sparse_sums import best_new, row_sums
from fairshelf_model.recommender.request import NO_BOOKS, Request
from fairshelf_model.top_k import top_k

_WORDS = 32


def _retrieve(request: Request, found: Ints, count: int) -> Ints:
    texts, liked, scratch = request.contents.texts, request.liked, request.model.paths.scratch
    books, scores = _matches(liked.books, liked.weights, texts.words_of, texts.books_of, texts.scratch, scratch.sums)
    return best_new(books, scores, found, count, request.allowed, NO_BOOKS, scratch.places)


@kernel()
def _matches(
    liked: Ints, weights: Floats, words_of: Csr, books_of: Csr, word_sums: Floats, book_sums: Floats
) -> tuple[Ints, Floats]:
    words, totals = row_sums(liked, weights, words_of, word_sums)
    chosen = top_k(totals, _WORDS)
    return row_sums(words[chosen], totals[chosen], books_of, book_sums)


SOURCE = Source("words", 0.25, _retrieve, needs_dates=True)
