"""Explains why a book is on a list, from its links to the reader's history. Only books that they liked are named."""

import math
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from fairshelf.domain.records import Book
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


def reasons_for(view: View, weighted_history: WeightedHistory, works: Ints) -> list[list[Reason]]:
    catalogue, scorer = view.catalogue, view.scorer
    liked = np.flatnonzero(weighted_history.weights > LIKED)[-_OWN_BOOKS:]
    own = weighted_history.books[liked[np.argsort(weighted_history.weights[liked], kind="stable")]]
    # The books are in rising order of feedback weight, so each dictionary keeps the best-liked book for a name.
    own_books = [catalogue.books[row] for row in own.tolist()]
    by_series = {label(book.series): book for book in own_books if book.series}
    by_author = {label(name): book for book in own_books for name in book.authors}
    by_genre: dict[str, Book] = {}
    by_volume = {(label(book.series), book.series_position): book for book in own_books if book.series}
    together, after = scorer.read_together(own, works, _OFTEN), scorer.read_after(own, works, _OFTEN)

    def explain(book: Book, read_with: int, read_after: int) -> list[Reason]:
        found = []
        if (
            book.series
            and book.series_position
            and (source := by_volume.get((label(book.series), math.ceil(book.series_position) - 1)))
        ):
            found.append(_reason("next_in_series", "Next in the series after", source))
        elif book.series and (source := by_series.get(label(book.series))):
            found.append(_reason("same_series", "In the same series as", source))
        elif author := next((name for name in book.authors if label(name) in by_author), None):
            found.append(_reason("same_author", f"By {author}, like", by_author[label(author)]))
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
