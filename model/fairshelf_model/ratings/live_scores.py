"""Book scores that follow readers' ratings as they change, with no retraining.

A reader's contribution to the vote sums depends only on their own ratings and the frozen model. When their ratings
change, the old contribution is subtracted and the new one added, which equals a recount from scratch.
"""

import math
import threading
from dataclasses import replace

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.library import Ratings
from fairshelf_model.overlay import Overlay
from fairshelf_model.ratings.estimator import Estimator
from fairshelf_model.ratings.summary import Summaries, summarise
from fairshelf_model.ratings.vote_sums import VoteSums


class LiveScores:
    """Updates the estimator's vote sums and summaries in place. One thread may update while others read."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._vote_sums, self.summaries = estimator.vote_sums, estimator.summaries
        self._counted = Overlay(estimator.counted)
        self._lock = threading.Lock()
        self._thousandths = _to_thousandths(self.summaries)

    def of_books(self, books: Ints) -> Summaries:
        """Returns copies of the books' summaries, never taken halfway through an update."""
        with self._lock:
            return self.summaries[books]

    def stars_and_counts(self, books: Ints) -> tuple[Floats, Ints]:
        with self._lock:
            return self._thousandths.take(books) / 1000, self.summaries["count"][books]

    def rated_at_least(self, stars: float, fewest_ratings: int) -> Mask:
        """Marks the books with enough ratings whose score, rounded as in API responses, is at least `stars`."""
        rated = self._thousandths >= math.ceil(round(stars * 1000, 6))
        if fewest_ratings > 1:
            rated &= self.summaries["count"][: len(rated)] >= fewest_ratings
        return rated

    def as_unrated(self, book: int) -> np.void:
        """Returns the summary that the book would have with no ratings."""
        summary: np.void = summarise(
            self._estimator.books, np.array([book]), VoteSums.empty(1, self._vote_sums.record_bands)
        )[0]
        return summary

    def of_book(self, book: int) -> np.void:
        with self._lock:
            summary: np.void = self.summaries[book].copy()
            return summary

    def make_room(self, book_count: int) -> None:
        """Grows the arrays to hold at least `book_count` books."""
        known = len(self.summaries)
        if book_count <= known:
            return
        # Spare rows save copying the vote sums for each book in a run of new ones.
        added = VoteSums.empty(book_count - known + known // 16, self._vote_sums.record_bands)
        new_books = known + np.arange(len(added.totals))
        self._vote_sums = VoteSums(
            np.concatenate([self._vote_sums.cells, added.cells]),
            np.concatenate([self._vote_sums.totals, added.totals]),
            added.record_bands,
        )
        self.summaries = np.concatenate([self.summaries, summarise(self._estimator.books, new_books, added)])
        self._thousandths = _to_thousandths(self.summaries)

    def recount(self, readers: Ints, ratings: Ratings) -> None:
        """Recounts these readers' votes. `readers` must be sorted, and `ratings` must hold all of their ratings."""
        if not len(readers):
            return
        before = self._counted.exchange(readers, ratings)
        books = np.union1d(before.books, ratings.books)
        vote_sums = self._vote_sums[books]
        for sign, counted in ((-1, before), (1, ratings)):
            _, votes = self._estimator.raters.judge(counted)
            vote_sums.add(replace(counted, books=books.searchsorted(counted.books)), votes, sign)
        summaries = summarise(self._estimator.books, books, vote_sums)

        self._vote_sums.cells[books], self._vote_sums.totals[books] = vote_sums.cells, vote_sums.totals
        with self._lock:
            self.summaries[books], self._thousandths[books] = summaries, _to_thousandths(summaries)


def _to_thousandths(summaries: Summaries) -> Ints:
    """Returns scores in thousandths of a star, or zero if unrated. As int16, they are quick to scan in a request."""
    thousandths: Ints = np.rint(summaries["quality"].astype(np.float64) * 1000).astype(np.int16)
    return thousandths * (summaries["count"] > 0)
