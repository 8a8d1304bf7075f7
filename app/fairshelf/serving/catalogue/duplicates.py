"""Finds works that are probably editions of one another."""

import re

from typing_extensions import TypedDict

from fairshelf.domain.isbns import core
from fairshelf.domain.records import Book
from fairshelf.domain.text import words
from fairshelf.serving.catalogue.catalogue import Catalogue

_BRACKETS = re.compile(r"\(.*?\)|\[.*?\]")


class Candidate(TypedDict):
    book_id: str
    title: str | None
    authors: tuple[str, ...]
    isbn: str | None
    year: int | None


class Group(TypedDict):
    reason: str
    books: list[Candidate]


def likely_duplicates(catalogue: Catalogue, count: int) -> list[Group]:
    groups: dict[tuple[object, ...], dict[int, Book]] = {}
    for book in catalogue.books:
        if book.isbn:
            groups.setdefault(("The same ISBN", core(book.isbn)), {}).setdefault(book.work, book)
        if book.title and book.authors and (title := tuple(words(_BRACKETS.sub("", book.title)))):
            key = "The same title and author", title, frozenset(words(book.authors[0])), book.series_position
            groups.setdefault(key, {}).setdefault(book.work, book)
    distinct = {frozenset(works): (str(key[0]), works) for key, works in groups.items() if len(works) > 1}
    return [
        {
            "reason": reason,
            "books": [
                Candidate(book_id=b.book_id, title=b.title, authors=b.authors, isbn=b.isbn, year=b.year)
                for b in works.values()
            ],
        }
        for reason, works in list(distinct.values())[:count]
    ]
