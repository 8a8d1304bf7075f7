"""The catalogue in memory. An edition's row is its key in the store, and a work's row is that of its lead edition."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairshelf.common.errors import NotFoundError
from fairshelf.domain.book_ids import resolve
from fairshelf.domain.people import author_keys
from fairshelf.domain.provenance import least_age
from fairshelf.domain.records import Book, Status
from fairshelf.domain.series import series_key, volumes_of
from fairshelf.domain.titles import are_other_works, edition_key, is_adaptation, may_be_set
from fairshelf.domain.works import by_work
from fairshelf.serving.catalogue.inverted_index import Index
from fairshelf.serving.catalogue.series import Series, openings, series_named
from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.library import Interactions

_MASKS_KEPT = 64
_IDENTITIES_KEPT = 200_000
_FACTS = np.dtype(
    [
        ("status", "i1"),
        ("work", "i4"),
        ("hidden", "?"),
        ("withdrawn", "?"),
        ("min_age", "f4"),
        ("max_age", "f4"),
        ("has_age", "?"),
        ("added_at", "i8"),
        ("series_position", "f8"),
        ("series_end", "f8"),
        ("series", "i8"),
        ("year", "f4"),
        ("edition", "i8"),
        ("may_be_set", "?"),
        ("text_length", "f4"),
    ]
)


def _facts_of(book: Book) -> tuple[object, ...]:
    series = hash(series_key(book.series)) if book.series else 0
    return (
        book.status,
        book.work,
        book.hidden,
        book.withdrawn,
        least_age(book),
        book.max_age,
        book.min_age is not None,
        book.added_at,
        book.series_position,
        book.series_end,
        series,
        book.year,
        edition_key(book),
        may_be_set(book),
        len(book.description or ""),
    )


class Identity(NamedTuple):
    authors: tuple[str, ...]
    series: tuple[Series, ...]
    """The series in which the work is numbered, the main one first."""
    edition_key: int
    principal: int
    """Of this work and its unmerged editions, one that is no adaptation and is numbered, as far as any is."""
    may_be_set: bool
    start: int
    """The work that a newcomer should have for it: itself, or the opening of its series. -1 if that isn't plain."""


@dataclass(frozen=True)
class Catalogue:
    """An immutable copy of the books and their index, so that a request keeps the one that it started with."""

    books: list[Book] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    facts: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, _FACTS))
    index: Index = field(default_factory=Index)
    has_catalogue: bool = True
    """False if the library knows its books only as ids in interactions."""

    def updated(self, changed: Sequence[Book], has_catalogue: bool = True) -> "Catalogue":
        """Returns a catalogue with these books added or replaced. `changed` must be ordered by key."""
        if not changed:
            return self if has_catalogue == self.has_catalogue else replace(self, has_catalogue=has_catalogue)
        keys = np.fromiter(map(attrgetter("key"), changed), np.int64, len(changed))
        edited = int(keys.searchsorted(len(self.books)))
        books, added = [*self.books, *changed[edited:]], changed[edited:]
        for book in changed[:edited]:
            books[book.key] = book
        facts = np.concatenate([self.facts, np.zeros(len(added), _FACTS)])
        facts[keys] = np.fromiter(map(_facts_of, changed), _FACTS, len(changed))
        # A book's id never changes.
        rows = self.rows | {book.book_id: book.key for book in added} if added else self.rows
        return Catalogue(books, rows, facts, self.index.updated(books, keys), has_catalogue)

    @cached_property
    def work_of(self) -> Ints:
        return self.facts["work"].copy()

    @cached_property
    def _merged(self) -> Ints:
        """The editions that don't lead their work."""
        return np.flatnonzero(self.work_of != np.arange(len(self.books)))

    @cached_property
    def editions(self) -> dict[int, list[int]]:
        """The rows of the editions of each work that has several, with the lead edition first."""
        editions: dict[int, list[int]] = {}
        for row in self._merged.tolist():
            editions.setdefault(self.books[row].work, [self.books[row].work]).append(row)
        return editions

    @cached_property
    def offered(self) -> Mask:
        """A mask of the editions that a list may show."""
        status = self.facts["status"]
        shown: Mask = status <= (Status.DESCRIBED if self.has_catalogue else Status.MENTIONED)
        shown &= ~self.facts["withdrawn"]
        return shown

    @cached_property
    def listed(self) -> Mask:
        """A mask of the works that a list may hold.

        Hiding any edition hides its whole work, but an edition withdrawn by a feed removes only itself.
        """
        return self.works(self.offered) & ~self.works(self.facts["hidden"] & ~self.facts["withdrawn"])

    @cached_property
    def ages(self) -> tuple[Floats, Floats]:
        """Each work's minimum and maximum age, the strictest among its editions, or NaN where none gives one."""
        lowest, highest = self.facts["min_age"].copy(), self.facts["max_age"].copy()
        np.fmax.at(lowest, self.work_of[self._merged], lowest[self._merged])
        np.fmin.at(highest, self.work_of[self._merged], highest[self._merged])
        return lowest, highest

    def works(self, editions: Mask) -> Mask:
        """Turns a mask of editions into a mask of their works. If nothing is merged, it returns the same array."""
        if not len(self._merged):
            return editions
        chosen, merged = editions.copy(), self._merged[editions[self._merged]]
        chosen[merged], chosen[self.work_of[merged]] = False, True
        return chosen

    @cached_property
    def with_age(self) -> Mask:
        """The editions whose age is known."""
        return self.facts["has_age"].copy()

    # Most requests repeat a few filters, and on a large catalogue each mask takes longer to make than a list.
    # The caches hold no reference to the catalogue, so that an old one is freed as soon as it is replaced.
    @cached_property
    def within_ages(self) -> Callable[[int, int], Mask]:
        """A cached function from a reader's youngest and oldest possible age to the works that exclude neither."""
        return lru_cache(_MASKS_KEPT)(partial(_within_ages, *self.ages))

    @cached_property
    def _with_terms(self) -> Callable[[str, frozenset[str]], Mask]:
        return lru_cache(_MASKS_KEPT)(partial(_with_terms, self.index, len(self.books)))

    def editions_with(self, facet: str, terms: Iterable[str]) -> Mask:
        """Returns a mask of the editions that have any of the terms in this facet."""
        return self._with_terms(facet, frozenset(terms))

    def works_with(self, facet: str, terms: Iterable[str]) -> Mask:
        return self.works(self.editions_with(facet, terms))

    def name(self, works: Ints, among: Mask) -> list[Book]:
        """Returns the edition to show for each work: the first that `among` allows, with the ages of its work."""
        return [self._named(work, among) if work in self.editions else self.books[work] for work in works.tolist()]

    def _named(self, work: int, among: Mask) -> Book:
        book = self.books[next(row for row in self.editions[work] if among[row])]
        lowest, highest = (None if np.isnan(ages[work]) else int(ages[work]) for ages in self.ages)
        return book if book.min_age is None else book._replace(min_age=lowest, max_age=highest)

    def editions_of(self, work: int) -> list[Book]:
        return [self.books[row] for row in self.editions.get(work, [work]) if self.books[row].status != Status.JOINED]

    def by_work(self, interactions: Interactions) -> Interactions:
        return by_work(interactions, self.work_of)

    def find(self, book_id: str) -> int | None:
        """Returns the row of the book with this id or, failing that, this ISBN."""
        row = self.rows.get(book_id)
        book = resolve(book_id, None if row is None else self.books[row], self._with_isbn)
        return book.key if book else None

    def _with_isbn(self, isbn_core: str) -> Book | None:
        rows = self.index.find("isbn", isbn_core)[0]
        return self.books[rows.min()] if len(rows) else None

    def row_of(self, book_id: str) -> int:
        if (row := self.find(book_id)) is None:
            raise NotFoundError(f"There is no book {book_id!r}.")
        return row

    @cached_property
    def edition_keys(self) -> Ints:
        """A number that books share if they are plainly editions of one work, merged or not, or else zero."""
        return self.facts["edition"].copy()

    @cached_property
    def may_be_set(self) -> Mask:
        return self.facts["may_be_set"].copy()

    @cached_property
    def years(self) -> Floats:
        """The year of each work's earliest edition, or NaN."""
        years = self.facts["year"].copy()
        np.fmin.at(years, self.work_of[self._merged], years[self._merged])
        return years

    @cached_property
    def openings(self) -> Mask:
        """A mask of the works that are not sequels."""
        return _read_only(
            openings(self.work_of, *(self.facts[name] for name in ("series", "series_position", "series_end")))
        )

    @cached_property
    def identity(self) -> Callable[[int], Identity]:
        """A cached function from a work to who wrote it and where it belongs."""
        # A weak reference lets an old catalogue be freed as soon as it is replaced.
        return lru_cache(_IDENTITIES_KEPT)(partial(Catalogue._identify, weakref.proxy(self)))

    def _identify(self, work: int) -> Identity:
        editions = [self.books[row] for row in self.editions.get(work) or (work,)]
        authors = tuple(dict.fromkeys(key for book in editions for key in author_keys(book.authors)))
        named = (self._series_named(series_key(each.series)) for book in editions for each in volumes_of(book))
        series = tuple(dict.fromkeys(each[work] for each in named if work in each))
        book, key, principal = self.books[work], self.edition_keys.item(work), work
        if key and (not series or is_adaptation(book)):
            rows = self.index.find("author", author_keys(book.authors)[0])[0]
            others = (self.books[row] for row in rows[self.edition_keys[rows] == key].tolist())
            same = [book, *(other for other in others if not are_other_works(book, other))]
            principal = min(same, key=lambda each: (is_adaptation(each), each.series_position is None)).work
        is_set, starts = bool(self.may_be_set[work]), {each.start_for(work) for each in series} or {work}
        is_plain = principal == work and not is_set and len(starts) == 1
        return Identity(authors, series, key, principal, is_set, starts.pop() if is_plain else -1)

    @cached_property
    def _series_named(self) -> Callable[[str], dict[int, Series]]:
        return cache(partial(_series_named, self.index, self.books))


def _series_named(index: Index, books: list[Book], key: str) -> dict[int, Series]:
    rows = {row for facet in ("series", "other_series") for row in index.find(facet, key)[0].tolist()}
    return series_named(key, map(books.__getitem__, rows))


def _within_ages(lowest: Floats, highest: Floats, youngest: int, oldest: int) -> Mask:
    return _read_only(~((lowest > youngest) | (highest < oldest)))


def _with_terms(index: Index, book_count: int, facet: str, terms: frozenset[str]) -> Mask:
    chosen = np.zeros(book_count, bool)
    for term in terms:
        chosen[index.find(facet, term)[0]] = True
    return _read_only(chosen)


def _read_only(mask: Mask) -> Mask:
    """Makes a cached mask read-only, because requests share it."""
    mask.flags.writeable = False
    return mask
