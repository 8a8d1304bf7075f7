"""Chooses a page from a ranking as a librarian would: series in order, authors varied, and no book twice."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fairshelf.domain.titles import is_adaptation
from fairshelf.serving.catalogue.catalogue import Catalogue, Identity
from fairshelf.serving.catalogue.series import Series
from fairshelf.serving.lists.holdings import Holdings
from fairshelf_model.arrays import Mask
from fairshelf_model.recommender.scorer import Ranking

Ordering = Callable[[Mask, int], Ranking]
"""A function that takes a mask of allowed works and a count, and returns that many of the best."""

_SPARE_CANDIDATES = 20
_ROUNDS_BEFORE_RELAXING = 3
_MOST_OF_A_SERIES = 2


class Rules(NamedTuple):
    """Which rules a kind of list follows."""

    drops_repeats: bool = True
    share_of_author: float = 1 / 3
    """The share of a page that one author may take."""
    orders_series: bool = True


NO_RULES = Rules(False, 1, False)


def pool_size(page_size: int) -> int:
    """Returns how many works to rank at first. It is nearly always enough to fill the page."""
    return 2 * page_size + _SPARE_CANDIDATES


class Arranger:
    """Fills one page. A book that breaks a rule waits, and is used if the page can't be filled without it."""

    def __init__(
        self,
        catalogue: Catalogue,
        allowed: Mask,
        holdings: Holdings,
        rules: Rules,
        size: int,
        most_by_author: int | None,
    ) -> None:
        """Clears in `allowed` each work that is taken, or that repeats one that the reader has had or been offered."""
        self._catalogue, self._allowed, self._holdings, self._rules, self._size = (
            catalogue,
            allowed,
            holdings,
            rules,
            size,
        )
        self._most_by_author = most_by_author or size
        self._fair_share = most_by_author or max(round(size * rules.share_of_author), 1)
        self._page: dict[int, float] = {}
        self._lowest = math.inf
        self._counts: dict[str | Series, int] = defaultdict(int)
        self._spent: set[str | Series] = set()
        """The authors and series that have had their share of the page."""

    def fill(self, ordering: Ordering, among: Mask, first: Ranking | None = None) -> None:
        """Adds the best of `among` until the page is full or they run out. `first` is their ranking, if it is made."""
        unseen, waiting, rounds = among, list[tuple[int, float]](), 0
        while len(self._page) < self._size:
            ranking = first or ordering(unseen, pool_size(self._size) << min(rounds, _ROUNDS_BEFORE_RELAXING))
            candidates = list(zip(ranking.books.tolist(), ranking.scores.tolist(), strict=True))
            if self._offer_all(candidates):
                return
            waiting += candidates
            first, rounds = None, rounds + 1
            unseen = self._narrowed(unseen, ranking)
            has_more = len(ranking.books) and unseen.any()
            if not has_more or rounds >= _ROUNDS_BEFORE_RELAXING:
                self._relax(waiting)
                waiting = []
            if not has_more:
                return

    def ranking(self) -> Ranking:
        return Ranking(np.fromiter(self._page, np.int32), np.fromiter(self._page.values(), np.float64))

    def _offer_all(self, candidates: list[tuple[int, float]]) -> bool:
        """Takes each work, or the volumes that come before it, if the rules allow. Returns whether the page is full."""
        identify, is_unrelated, orders_series = (
            self._catalogue.identity,
            self._holdings.is_unrelated,
            self._rules.orders_series,
        )
        for work, score in candidates:
            identity = identify(work)
            if not (self._spent.isdisjoint(identity.authors) and self._spent.isdisjoint(identity.series)):
                continue
            # Most candidates have nothing to do with the reader's books, and are settled at a tenth of the cost.
            start = identity.start if orders_series else work
            opening = identity if start in (work, -1) else identify(start)
            if (
                start == opening.start != -1
                and is_unrelated(identity)
                and (opening is identity or is_unrelated(opening))
            ):
                if self._allowed[start] and self._spent.isdisjoint(opening.authors):
                    self._place(start, score, opening, is_begun=False)
            elif self._allowed[work]:
                self._offer(work, score, identity)
            if len(self._page) == self._size:
                return True
        return False

    def _offer(self, work: int, score: float, identity: Identity) -> None:
        if identity.principal != work and self._rules.drops_repeats:
            if self._allowed[identity.principal]:
                work, identity = identity.principal, self._catalogue.identity(identity.principal)
            elif self._rules.orders_series:
                return
        for volume in (
            self._in_order(work, identity.series) if identity.series and self._rules.orders_series else (work,)
        ):
            self._take(volume, score, is_strict=True)

    def _in_order(self, work: int, all_series: Sequence[Series]) -> list[int]:
        """Returns the volumes to offer in place of this work, which may include it."""
        begun = [each for each in all_series if self._holdings.progress(each).read]
        # A book that opens one of its series, as a sub-series does, is a fair place to start.
        opened = (each for each in all_series if each.places[work].first == each.main_positions[0])
        series = begun[0] if begun else next(opened, all_series[0])
        (read, done), position, opening = (
            self._holdings.progress(series),
            series.places[work].first,
            series.main_positions[0],
        )
        if not (series.is_ordered if read else series.has_start):
            return [work]
        if not read:
            return [] if opening in done else self._volume_at(series, opening, work)
        due, wanted = series.due(read, done), self._start_of_gap(series, position, done)
        if self._counts[series] or due is None:
            positions = [wanted]
        elif wanted == due:
            positions = [due, position] if self._start_of_gap(series, position, done | {due}) == position else [due]
        else:
            positions = [due, wanted]
        return [volume for each in positions if each is not None for volume in self._volume_at(series, each, work)]

    def _start_of_gap(self, series: Series, position: float, done: set[float]) -> float | None:
        """Returns the first position in the run of missing volumes that leads to this one."""
        if position in done:
            return next((each for each in series.main_positions if each > position and each not in done), None)
        for earlier in reversed([each for each in series.main_positions if each < position]):
            if earlier in done:
                break
            position = earlier
        return position

    def _volume_at(self, series: Series, position: float, proposed: int) -> list[int]:
        """Returns an allowed work that starts there, if any does: the plainest, or else the one that was proposed."""
        books = self._catalogue.books
        works = [work for work in series.works_at[position] if self._allowed[work]]
        if len(works) > 1:
            works.sort(key=lambda work: (series.places[work].last, is_adaptation(books[work]), work != proposed))
        return works[:1]

    def _relax(self, waiting: list[tuple[int, float]]) -> None:
        """Takes the waiting works in turn, each after the volumes before it, and those that may be sets last."""
        waiting = [each for each in waiting if self._allowed[each[0]]]
        if self._rules.drops_repeats:
            waiting.sort(key=lambda each: self._is_set(each[0]))
        for work, score in waiting:
            for series in self._catalogue.identity(work).series[: self._rules.orders_series]:
                for position in series.main_positions if series.is_ordered else ():
                    for volume in (
                        self._volume_at(series, position, work) if position <= series.places[work].first else ()
                    ):
                        self._take(volume, score, is_strict=False)
            self._take(work, score, is_strict=False)
            if len(self._page) == self._size:
                return

    def _is_set(self, work: int) -> bool:
        catalogue = self._catalogue
        return bool(catalogue.books[work].series_end) or self._holdings.may_overlap(work, catalogue.identity(work))

    def _take(self, work: int, score: float, is_strict: bool) -> None:
        identity, holdings, rules = self._catalogue.identity(work), self._holdings, self._rules
        if len(self._page) == self._size or not self._allowed[work]:
            return
        if is_strict:
            if not self._spent.isdisjoint(identity.authors) or (
                rules.orders_series and holdings.may_overlap(work, identity)
            ):
                return
        elif any(self._counts[author] >= self._most_by_author for author in identity.authors):
            return
        self._allowed[work], is_begun = False, False
        if rules.drops_repeats and holdings.has_edition_of(work, identity):
            return
        for series in identity.series if rules.orders_series else ():
            if holdings.has_volumes_of(work, series):
                return
            is_begun |= bool(holdings.progress(series).read)
        self._place(work, score, identity, is_begun)

    def _place(self, work: int, score: float, identity: Identity, is_begun: bool) -> None:
        self._allowed[work], counts = False, self._counts
        # A volume has the score of the book that it stands in for, and scores never rise down a page.
        self._page[work] = self._lowest = min(score, self._lowest)
        self._holdings.add(work, identity)
        for author in identity.authors:
            counts[author] += 1
            if counts[author] >= self._fair_share:
                self._spent.add(author)
        for series in identity.series if self._rules.orders_series else ():
            counts[series] += 1
            if series.is_ordered and counts[series] >= (_MOST_OF_A_SERIES if is_begun or not series.has_start else 1):
                self._spent.add(series)

    def _narrowed(self, unseen: Mask, ranking: Ranking) -> Mask:
        """Returns the works that another round should rank."""
        unseen = unseen & self._allowed
        unseen[ranking.books] = False
        for author, count in self._counts.items():
            if isinstance(author, str) and count >= self._most_by_author:
                unseen[self._catalogue.work_of[self._catalogue.index.find("author", author)[0]]] = False
        return unseen
