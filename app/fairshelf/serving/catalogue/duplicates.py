"""Finds works that are probably editions of one another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairshelf.domain.records import Book, Status
from fairshelf.domain.titles import are_other_volumes, doubt_about
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf_model.arrays import Ints


class Duplicates(NamedTuple):
    reason: str
    doubt: str | None
    """Why a person should look before merging them, if one should."""
    books: list[Book]
    """One edition of each work, oldest first."""


def likely_duplicates(catalogue: Catalogue, start: int = 0) -> Iterator[tuple[int, Duplicates]]:
    """Yields the groups from `start` on, each with a number that rises through them and outlasts edits."""
    keys = catalogue.edition_keys
    described = np.flatnonzero((keys != 0) & (catalogue.facts["status"] == Status.DESCRIBED))
    isbns, rows = catalogue.index.entries("isbn")
    groups = [(2 * group[0], group) for group in _groups(keys[described], described, catalogue.work_of)]
    groups += [(2 * group[0] + 1, group) for group in _groups(isbns.hash().to_numpy(), rows, catalogue.work_of)]
    for number, group in sorted(each for each in groups if each[0] >= start):
        books = list({book.work: book for book in (catalogue.books[row] for row in reversed(group))}.values())
        books.sort()
        if number % 2:
            if not (keys[group[0]] and (keys[group] == keys[group[0]]).all()):
                yield number, Duplicates("The same ISBN", "their titles or authors are not the same", books)
        else:
            yield from ((number, each) for each in _of_one_title(books))


def _of_one_title(books: list[Book]) -> Iterator[Duplicates]:
    """Yields the books as one group, or as a group for each volume if they differ only in their number in a series."""
    numbered = [book for book in books if book.series_position is not None]
    volumes: dict[float | None, list[Book]] = {None: books}
    if any(are_other_volumes(numbered[0], book) for book in numbered):
        volumes = {}
        for book in numbered:
            volumes.setdefault(book.series_position, []).append(book)
    for editions in volumes.values():
        if len(editions) > 1:
            yield Duplicates("The same title and author", doubt_about(editions), editions)


def _groups(keys: Ints, rows: Ints, work_of: Ints) -> list[list[int]]:
    """Returns, in ascending order, the rows of each key that more than one work has."""
    order = np.lexsort((rows, keys))
    keys, rows = keys[order], rows[order]
    differs = (keys[1:] == keys[:-1]) & (work_of[rows[1:]] != work_of[rows[:-1]])
    shared = np.unique(keys[1:][differs])
    return [
        rows[start:end].tolist()
        for start, end in zip(keys.searchsorted(shared), keys.searchsorted(shared, "right"), strict=True)
    ]
