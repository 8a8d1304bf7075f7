"""What a reader has already had, in any edition or omnibus, and how far they are in each series."""

from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from fairshelf.domain.people import author_keys
from fairshelf.domain.records import Book
from fairshelf.domain.titles import are_other_works, is_adaptation, may_contain
from fairshelf.serving.catalogue.catalogue import Catalogue, Identity
from fairshelf.serving.catalogue.series import Series
from fairshelf_model.library import Interactions

_MOST_SETS = 50


class Progress(NamedTuple):
    """A reader's positions in one series."""

    read: set[float]
    had: set[float]
    """Those read, wanted or dismissed."""
    done: set[float]
    """Those had, and those that this list has already offered."""


class Holdings:
    """The works that a reader has had, and those that a list has offered them so far."""

    def __init__(self, catalogue: Catalogue, history: Interactions, offered: list[int]) -> None:
        self._catalogue, self._history, self._progress = catalogue, history, dict[Series, Progress]()
        had = history.had().tolist()
        self._had, self._works = set(had), {*had, *offered}
        self._edition_keys = set(map(catalogue.edition_keys.item, self._works)) - {0}
        sets = [catalogue.books[work] for work in filter(catalogue.may_be_set.item, had)]
        self._sets = sets and list(filterfalse(is_adaptation, sets[-_MOST_SETS:]))

    def add(self, work: int, identity: Identity) -> None:
        self._works.add(work)
        if identity.edition_key:
            self._edition_keys.add(identity.edition_key)
        for series in identity.series:
            if series in self._progress:
                self._progress[series].done.update(series.covered_by((work,)))

    def is_unrelated(self, identity: Identity) -> bool:
        """Returns whether nothing had or offered is an edition of this work, is in its series, or may contain it."""
        if self._sets or identity.edition_key in self._edition_keys:
            return False
        return all(map(self._is_new, identity.series)) if identity.series else True

    def _is_new(self, series: Series) -> bool:
        return self._works.isdisjoint(series.places) and self._edition_keys.isdisjoint(series.edition_keys)

    def progress(self, series: Series) -> Progress:
        if (progress := self._progress.get(series)) is None:
            progress = self._progress[series] = self._progress_in(series)
        return progress

    def has_edition_of(self, work: int, identity: Identity) -> bool:
        """Returns whether another edition was had or offered. An adaptation does not stand for the book itself."""
        if identity.edition_key not in self._edition_keys:
            return False
        return any(
            is_adaptation(self._catalogue.books[work]) or not is_adaptation(each) for each in self._editions_of(work)
        )

    def _progress_in(self, series: Series) -> Progress:
        keys, own = self._catalogue.edition_keys, self._works.intersection(series.places)
        # Each volume maps to the works by which it was had: itself, or an edition that has no number.
        had_as = {work: {work} for work in own}
        if unnumbered := (self._edition_keys & series.edition_keys).difference(map(keys.item, own)):
            for work in (each for each in series.places if keys.item(each) in unnumbered):
                had_as[work] = {book.work for book in self._editions_of(work)}
        if not had_as:
            return Progress(set(), set(), set())
        read, had, done = (
            series.covered_by([work for work, editions in had_as.items() if not among.isdisjoint(editions)])
            for among in (self._read, self._had, self._works)
        )
        return Progress(read, had, done)

    def _editions_of(self, work: int) -> list[Book]:
        books, keys = self._catalogue.books, self._catalogue.edition_keys
        rows = np.fromiter(self._works, np.int32)
        return [
            books[row]
            for row in rows[keys[rows] == keys[work]].tolist()
            if not are_other_works(books[work], books[row])
        ]

    def has_volumes_of(self, work: int, series: Series) -> bool:
        """Returns whether the work repeats a volume. An omnibus does not, if it has a volume that no other book has."""
        progress, (first, last) = self.progress(series), series.places[work]
        if first == last:
            return first in progress.done
        is_spare = all(each in series.works_at for each in range(int(first), int(last) + 1))
        return is_spare and any(first <= each <= last for each in progress.had)

    def offered_volumes_of(self, work: int, series: Series) -> bool:
        progress, (first, last) = self.progress(series), series.places[work]
        return any(first <= each <= last for each in progress.done - progress.had)

    def may_overlap(self, work: int, identity: Identity) -> bool:
        """Returns whether the work seems, by its title, to be a set of books that were had, or to be in such a set."""
        if not (self._sets or identity.may_be_set):
            return False
        books, index = self._catalogue.books, self._catalogue.index
        for own in self._sets:
            if not set(identity.authors).isdisjoint(author_keys(own.authors)) and may_contain(own, books[work]):
                return True
        rows = (row for author in identity.authors for row in index.find("author", author)[0].tolist())
        return identity.may_be_set and any(
            books[row].work in self._works and may_contain(books[work], books[row]) for row in rows
        )

    @cached_property
    def _read(self) -> set[int]:
        return set(self._history.read().tolist())
