"""Trending scores: each book's reads, decayed exponentially with age.

Age is counted from the store's latest reads, not from the clock, so an old file or a stalled feed keeps its scores.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fairshelf_model.arrays import Floats, Ints, sum_by
from fairshelf_model.constants import TrendingConstants
from fairshelf_model.library import DAY, Interactions, Kind, Loans, Ratings
from fairshelf_model.overlay import Overlay
from fairshelf_model.top_k import top_k

_WITNESSES = 10
_LONGEST_GAP = 30 * DAY
"""A read moves the present forward only if it is within this gap of the `_WITNESSES` latest, so a stray date can't."""
_LEADERS = 1000


@dataclass(frozen=True)
class Trending:
    """Each book's read counts at training. Dated reads are decayed to `as_of`."""

    as_of: float
    """The store's present at training."""
    dated: Floats
    undated: Floats
    constants: TrendingConstants


class RecentReads(NamedTuple):
    """The trending scores at one moment. Books added since may lie past the end of `scores`."""

    now: float
    scores: Floats
    leaders: Ints
    """The books with the highest scores, best first."""

    @classmethod
    def of(cls, now: float, scores: Floats) -> Self:
        scores = scores.astype(np.float32)
        leaders = top_k(scores, _LEADERS)
        return cls(now, scores, leaders[np.lexsort((leaders, -scores[leaders]))])


NO_READS = RecentReads(0.0, np.zeros(0, np.float32), np.zeros(0, np.int32))


def count_trending(loans: Loans, book_count: int, clock: float) -> Trending:
    constants, undated = TrendingConstants(), np.isnan(loans.times)
    # A read may be dated some hours ahead, and the reads that arrive until then must still count as new.
    as_of = min(present(loans.times[~undated]), clock)
    weights = np.where(undated, 0, loans.counts * np.minimum(_decay(as_of - loans.times, constants), 1))
    dated, others = (sum_by(loans.books, each, book_count) for each in (weights, loans.counts * undated))
    return Trending(as_of, dated, others, constants)


def present(times: Floats) -> float:
    """Returns the store's own present: its latest time that is not a stray, or zero if it has none."""
    latest = _latest(times)
    return float(latest[latest <= latest[0] + _LONGEST_GAP][-1]) if len(latest) else 0.0


def replay_trending(loans: Loans, book_count: int, moments: Iterable[float]) -> Iterator[RecentReads]:
    """Yields the scores at each of the ascending `moments`, from only the reads before it."""
    constants, order = TrendingConstants(), np.argsort(loans.times)
    books, times, counts = loans.books[order], loans.times[order], loans.counts[order]
    undated = constants.undated_weight * sum_by(books, counts * np.isnan(times), book_count)
    dated, start, recent = np.zeros(book_count), 0, NO_READS._replace(now=-np.inf)
    for now in moments:
        if now > recent.now:
            new = slice(start, start := int(times.searchsorted(now)))
            dated *= _decay(now - recent.now, constants)
            np.add.at(dated, books[new], counts[new] * _decay(now - times[new], constants))
            recent = RecentReads.of(now, dated + undated)
        yield recent


@dataclass(frozen=True)
class _Since:
    """The reads made since training, by work."""

    trained: Trending
    epoch: float
    weights: Floats
    """Their summed weights, as they would be at `epoch`."""
    counts: Floats
    latest: Floats

    @cached_property
    def now(self) -> float:
        return present(self.latest)

    def of_trained(self) -> Floats:
        trained, constants = self.trained, self.trained.constants
        return trained.dated * _decay(self.now - trained.as_of, constants) + constants.undated_weight * trained.undated

    def of_live(self) -> Floats:
        # A read that is dated after the present counts as one made now.
        return np.clip(self.weights * _decay(self.now - self.epoch, self.trained.constants), 0, self.counts)

    @cached_property
    def recent(self) -> RecentReads:
        scores = self.of_live()
        scores[: len(self.trained.dated)] += self.of_trained()
        return RecentReads.of(self.now, scores)


class LiveTrending:
    """Trending scores that include the reads made since training."""

    def __init__(self, trained: Trending, clock: float) -> None:
        self._trained, latest = trained, np.full(_WITNESSES * (trained.as_of > 0), trained.as_of)
        self._since = _Since(trained, clock, np.zeros(len(trained.dated)), np.zeros(len(trained.dated)), latest)
        self._counted = Overlay(Ratings(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)))

    def recount(self, readers: Ints, interactions: Interactions, book_count: int) -> None:
        """Recounts these readers' reads. `interactions` must hold all of their current interactions."""
        since, constants = self._since, self._trained.constants
        reads = interactions[(interactions.kinds == Kind.READ) & (interactions.times > self._trained.as_of)]
        # The overlay stores `Ratings`, so each read's age goes in the `stars` column.
        after = Ratings(reads.readers, reads.books, (since.epoch - reads.times).astype(np.float32))
        before = self._counted.exchange(readers, after)
        weights, counts = (np.pad(each, (0, book_count - len(each))) for each in (since.weights, since.counts))
        for rows, sign in ((before, -1.0), (after, 1.0)):
            np.add.at(weights, rows.books, sign * _decay(rows.stars.astype(np.float64), constants))
            np.add.at(counts, rows.books, sign)
        # A read that is counted again must not be a second witness for its own date.
        latest = _latest(np.append(since.latest, reads.times[~np.isin(reads.pairs(), before.pairs())]))
        self._since = _Since(self._trained, since.epoch, weights, counts, latest)

    def recent(self) -> RecentReads:
        """Returns the scores by the model's rows, for the recommender."""
        return self._since.recent

    def by_work(self, work_of_row: Ints) -> Floats:
        """Returns each work's score. `work_of_row` accounts for merges since training."""
        since = self._since
        trained, live = since.of_trained(), since.of_live()[: len(work_of_row)]
        scores = sum_by(work_of_row[: len(trained)], trained, len(work_of_row))
        scores[: len(live)] += live
        return scores


def _latest(times: Floats) -> Floats:
    return np.sort(times if len(times) <= _WITNESSES else np.partition(times, -_WITNESSES)[-_WITNESSES:])


def _decay(age: Floats | float, constants: TrendingConstants) -> Floats:
    # The bound keeps dates that are centuries apart from overflowing.
    weights: Floats = np.exp2(np.minimum(-np.asarray(age) / constants.half_life, 900))
    return weights
