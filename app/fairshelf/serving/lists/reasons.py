"""Explains why a book is on a list, from its links to the reader's history. Only books that they liked are named."""

import math
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from fairshelf.domain.people import author_keys, authors_and_illustrators
from fairshelf.domain.records import Book
from fairshelf.domain.series import series_key, volumes_of
from fairshelf.domain.text import label
from fairshelf.serving.state.view import View
from fairshelf_model.arrays import Ints
from fairshelf_model.recommender.feedback import LIKED, WeightedHistory

ReasonKind = Literal[
    "next_in_series",
    "same_series",
    "same_author",
    "often_read_after",
    "often_read_with",
    "same_genre",
    "close_to_taste",
    "popular",
]

_OWN_BOOKS = 200
_OFTEN = 2.9
"""The fewest readers behind a reason. Fewer would be no pattern, and could reveal what one other person has read."""


class Reason(TypedDict):
    kind: ReasonKind
    book_id: str | None
    text: str


def reasons_for(
    view: View, weighted_history: WeightedHistory, works: Ints, is_about_a_book: bool
) -> list[list[Reason]]:
    catalogue, scorer = view.catalogue, view.scorer
    liked = np.flatnonzero(weighted_history.weights > LIKED)[-_OWN_BOOKS:]
    own = weighted_history.books[liked[np.argsort(weighted_history.weights[liked], kind="stable")]]
    # The books are in rising order of feedback weight, so each dictionary keeps the best-liked book for a name.
    own_books = [catalogue.books[row] for row in own.tolist()]
    by_series = {series_key(each.series): book for book in own_books for each in volumes_of(book)}
    by_volume = {
        (series_key(name), last or first): book for book in own_books for name, first, last in volumes_of(book)
    }
    # Names after the first are often translators or writers of forewords, whom the catalogue has not labelled.
    by_author = {key: book for book in own_books for key in author_keys(book.authors)[:1]}
    by_genre: dict[str, Book] = {}
    together, after = scorer.read_together(own, works, _OFTEN), scorer.read_after(own, works, _OFTEN)

    def explain(book: Book, read_with: int, read_after: int) -> list[Reason]:
        found, volumes = [], [(series_key(name), first) for name, first, _ in volumes_of(book)]
        before = [(key, math.ceil(first) - 1) for key, first in volumes if first]
        if source := next(filter(None, map(by_volume.get, before)), None):
            found.append(_reason("next_in_series", "Next in the series after", source))
        elif source := next((by_series[key] for key, _ in volumes if key in by_series), None):
            found.append(_reason("same_series", "In the same series as", source))
        elif source := next(filter(None, map(by_author.get, author_keys(book.authors)[:1])), None):
            found.append(_reason("same_author", f"By {authors_and_illustrators(book.authors)[0][0]}, like", source))
        if read_after >= 0:
            found.append(_reason("often_read_after", "Often borrowed after", catalogue.books[read_after]))
        elif read_with >= 0:
            found.append(_reason("often_read_with", "Often read with", catalogue.books[read_with]))
        if not found and not by_genre:
            by_genre.update((label(name), own) for own in own_books for name in own.genres)
        if not found and (genre := next((name for name in book.genres if label(name) in by_genre), None)):
            found.append(_reason("same_genre", f"Shelved under {genre}, like", by_genre[label(genre)]))
        if found:
            return found
        if is_about_a_book:
            return [_reason("close_to_taste", "Among the closest to", own_books[0])]
        if own_books:
            return [{"kind": "close_to_taste", "book_id": None, "text": "Among the closest to your reading as a whole"}]
        return (
            [{"kind": "popular", "book_id": None, "text": "Popular with other readers"}]
            if scorer.popularity[book.key] > _OFTEN
            else []
        )

    return [
        explain(catalogue.books[work], *sources)
        for work, *sources in zip(works.tolist(), together.tolist(), after.tolist(), strict=True)
    ]


def _reason(kind: ReasonKind, words: str, source: Book) -> Reason:
    return {"kind": kind, "book_id": source.book_id, "text": f"{words} {source.title or source.book_id}"}
