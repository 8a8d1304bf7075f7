"""Chooses a page from a ranking as a librarian would: series in order, authors varied, and no book twice."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairshelf.serving.catalogue.catalogue import Catalogue, Identity
from fairshelf.serving.catalogue.series import Series
from fairshelf.serving.lists.holdings import Holdings
from fairshelf.serving.lists.series_order import positions_to_offer, series_to_follow, volume_at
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
    lends_places: bool = True
    """Whether the right volume takes the place of a wrong one. Otherwise it must earn a place of its own."""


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
        self._catalogue, self._allowed, self._holdings = catalogue, allowed, holdings
        self._rules, self._size = rules, size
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
        identify, is_unrelated = self._catalogue.identity, self._holdings.is_unrelated
        for work, score in candidates:
            identity = identify(work)
            if not (self._spent.isdisjoint(identity.authors) and self._spent.isdisjoint(identity.series)):
                continue
            # Most candidates have nothing to do with the reader's books, and are settled by this shorter path.
            start = identity.start if self._rules.orders_series else work
            opening = identity if start in (work, -1) else identify(start)
            if (
                start == opening.start != -1
                and is_unrelated(identity)
                and (opening is identity or is_unrelated(opening))
            ):
                may_stand_in = start == work or (self._rules.lends_places and self._spent.isdisjoint(opening.authors))
                if may_stand_in and self._allowed[start]:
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
        if identity.series and self._rules.orders_series:
            series = series_to_follow(work, identity.series, self._holdings)
            progress, is_on_page = self._holdings.progress(series), self._counts[series] > 0
            own = series.places[work].first
            positions = positions_to_offer(series, own, progress, is_on_page)
            if not self._rules.lends_places:
                positions = [own] if positions[:1] == [own] else []
            self._take_volumes(series, positions, work, score, is_strict=True)
        else:
            self._take(work, score, is_strict=True)

    def _relax(self, waiting: list[tuple[int, float]]) -> None:
        """Takes the waiting works in turn, each after the volumes before it, and those that may be sets last."""
        waiting = [each for each in waiting if self._allowed[each[0]]]
        if self._rules.drops_repeats:
            waiting.sort(key=lambda each: self._is_set(each[0]))
        for work, score in waiting:
            identity = self._catalogue.identity(work)
            if len(self._page) == self._size or self._is_at_limit(identity):
                continue
            if self._rules.orders_series and identity.series and (series := identity.series[0]).is_ordered:
                earlier = series.main_positions[: bisect_right(series.main_positions, series.places[work].first)]
                self._take_volumes(series, earlier, work, score, is_strict=False)
            self._take(work, score, is_strict=False)

    def _take_volumes(
        self, series: Series, positions: list[float], proposed: int, score: float, is_strict: bool
    ) -> None:
        for position in positions:
            if (volume := volume_at(series, position, proposed, self._catalogue.books, self._allowed)) is not None:
                self._take(volume, score, is_strict)

    def _is_at_limit(self, identity: Identity) -> bool:
        return any(self._counts[author] >= self._most_by_author for author in identity.authors)

    def _is_set(self, work: int) -> bool:
        catalogue = self._catalogue
        return bool(catalogue.books[work].series_end) or self._holdings.may_overlap(work, catalogue.identity(work))

    def _take(self, work: int, score: float, is_strict: bool) -> None:
        """Places the work, unless it must wait or is a repeat. Only a repeat is dropped for good."""
        identity, holdings, rules = self._catalogue.identity(work), self._holdings, self._rules
        if len(self._page) == self._size or not self._allowed[work] or self._is_at_limit(identity):
            return
        all_series = identity.series if rules.orders_series else ()
        if is_strict and (
            not self._spent.isdisjoint(identity.authors)
            or (rules.orders_series and holdings.may_overlap(work, identity))
        ):
            return
        is_edition = rules.drops_repeats and holdings.has_edition_of(work, identity)
        if is_edition or any(holdings.has_volumes_of(work, series) for series in all_series):
            self._allowed[work] = False
        elif not (is_strict and any(holdings.offered_volumes_of(work, series) for series in all_series)):
            self._place(work, score, identity, any(holdings.progress(series).read for series in all_series))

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
