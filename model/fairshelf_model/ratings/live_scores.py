"""Book scores that follow readers' ratings as they change, with no retraining.

A reader's share of the tally depends only on their own ratings and the frozen model. So when those
change, the old share comes out and the new one goes in, and the result equals a count from scratch.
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
    """Takes over the estimator's tally and summaries. One thread may update while others read."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._vote_sums, self.summaries = estimator.vote_sums, estimator.summaries
        self._counted = Overlay(estimator.counted)
        self._lock = threading.Lock()
        self._thousandths = _shown(self.summaries)

    def of_books(self, books: Ints) -> Summaries:
        """Copies that no update is halfway through."""
        with self._lock:
            return self.summaries[books]

    def stars_and_counts(self, books: Ints) -> tuple[Floats, Ints]:
        with self._lock:
            return self._thousandths.take(books) / 1000, self.summaries["count"][books]

    def rated_at_least(self, stars: float, fewest_ratings: int) -> Mask:
        """As answers round it."""
        rated = self._thousandths >= math.ceil(round(stars * 1000, 6))
        if fewest_ratings > 1:
            rated &= self.summaries["count"][: len(rated)] >= fewest_ratings
        return rated

    def as_unrated(self, book: int) -> np.void:
        summary: np.void = summarise(
            self._estimator.books, np.array([book]), VoteSums.empty(1, self._vote_sums.record_bands)
        )[0]
        return summary

    def of_book(self, book: int) -> np.void:
        with self._lock:
            summary: np.void = self.summaries[book].copy()
            return summary

    def make_room(self, book_count: int) -> None:
        known = len(self.summaries)
        if book_count <= known:
            return
        # Spare rows, so that a run of new books doesn't copy the tally for each one.
        added = VoteSums.empty(book_count - known + known // 16, self._vote_sums.record_bands)
        new_books = known + np.arange(len(added.totals))
        self._vote_sums = VoteSums(
            np.concatenate([self._vote_sums.cells, added.cells]),
            np.concatenate([self._vote_sums.totals, added.totals]),
            added.record_bands,
        )
        self.summaries = np.concatenate([self.summaries, summarise(self._estimator.books, new_books, added)])
        self._thousandths = _shown(self.summaries)

    def recount(self, readers: Ints, ratings: Ratings) -> None:
        """`ratings` are all that these readers now have; `readers` ascend."""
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
            self.summaries[books], self._thousandths[books] = summaries, _shown(summaries)


def _shown(summaries: Summaries) -> Ints:
    """In thousandths of a star, or zero where nobody has rated it: small enough to scan in a request."""
    thousandths: Ints = np.rint(summaries["quality"].astype(np.float64) * 1000).astype(np.int16)
    return thousandths * (summaries["count"] > 0)
