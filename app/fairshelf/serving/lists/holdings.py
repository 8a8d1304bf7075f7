"""What a reader has already had, in any edition or omnibus, and how far they are in each series."""

from functools import cached_property
from typing import NamedTuple

from fairshelf.domain.people import author_keys
from fairshelf.domain.titles import are_other_volumes, may_contain
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.serving.catalogue.series import Series
from fairshelf_model.arrays import Ints
from fairshelf_model.library import Interactions

_MOST_SETS = 50


class Progress(NamedTuple):
    """A reader's positions in one series."""

    read: set[float]
    done: set[float]
    """Those read, wanted or dismissed, and those that this list has already offered."""


class Holdings:
    """The works that a reader has had, and those that a list has offered them so far."""

    def __init__(self, catalogue: Catalogue, history: Interactions, offered: list[int]) -> None:
        self._catalogue, self._history, self._had = catalogue, history, history.had()
        self._works, self._progress = {*self._had.tolist(), *offered}, dict[Series, Progress]()
        self._editions = {catalogue.edition_keys.item(work): work for work in self._works}

    def add(self, work: int, series: list[Series]) -> None:
        self._works.add(work)
        self._editions[self._catalogue.edition_keys.item(work)] = work
        for each in series:
            if each in self._progress:
                self._progress[each].done.update(each.covered_by((work,)))

    def progress(self, series: Series) -> Progress:
        if series not in self._progress:
            is_new = self._works.isdisjoint(series.places)
            covered = (set(), set()) if is_new else (series.covered_by(self._read), series.covered_by(self._works))
            self._progress[series] = Progress(*covered)
        return self._progress[series]

    def has_edition_of(self, work: int) -> bool:
        books, key = self._catalogue.books, self._catalogue.edition_keys.item(work)
        return bool(key) and key in self._editions and not are_other_volumes(books[work], books[self._editions[key]])

    def has_volumes_of(self, work: int, series: Series) -> bool:
        """Returns whether the work repeats a volume. An omnibus does not, if it has a volume that no other book has."""
        done, (first, last) = self.progress(series).done, series.places[work]
        if first == last or not done:
            return first in done
        held = range(int(first), int(last) + 1)
        return any(first <= each <= last for each in done) and all(each in series.works_at for each in held)

    def may_overlap(self, work: int) -> bool:
        """Returns whether the work seems, by its title, to be a set of books that were had, or to be in such a set."""
        catalogue = self._catalogue
        if not (self._sets or catalogue.may_be_set[work]):
            return False
        book, authors = catalogue.books[work], author_keys(catalogue.books[work].authors)
        if any(
            may_contain(own, book)
            for own in map(catalogue.books.__getitem__, self._sets)
            if set(authors) & set(author_keys(own.authors))
        ):
            return True
        rows = [
            row
            for author in authors * bool(catalogue.may_be_set[work])
            for row in catalogue.index.find("author", author)[0].tolist()
        ]
        return any(may_contain(book, catalogue.books[row]) for row in rows if catalogue.books[row].work in self._works)

    @cached_property
    def _read(self) -> set[int]:
        return set(self._history.read().tolist())

    @cached_property
    def _sets(self) -> list[int]:
        had: Ints = self._had
        sets: list[int] = had[self._catalogue.may_be_set[had]][-_MOST_SETS:].tolist()
        return sets
