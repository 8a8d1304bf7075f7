"""Which books have a term: an author, a genre, a tag, a word."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from fairshelf.isbns import core
from fairshelf.store.books import Book
from fairshelf.text import WORD, fold, label, language_code
from fairshelf_model.arrays import Floats, Ints, Mask, offsets_of

FACETS: dict[str, Callable[[Book], Iterable[str]]] = {
    "author": lambda book: map(label, book.authors),
    "genre": lambda book: map(label, book.genres),
    "tag": lambda book: map(fold, book.tags),
    "language": lambda book: [language_code(book.language)] if book.language else [],
    "isbn": lambda book: map(core, book.isbns),
}
_SEARCHED: list[tuple[float, Callable[[Book], str | None]]] = [
    (4, lambda book: book.title),
    (3, lambda book: " ".join((*book.authors, book.series or ""))),
    (2, lambda book: " ".join(book.genres)),
    (1, lambda book: book.description),
]
_LEAST_RECENT = 1000


@dataclass(frozen=True)
class _Postings:
    terms: list[str]
    offsets: Ints
    rows: Ints
    weights: Floats

    @classmethod
    def of(cls, entries: pl.LazyFrame) -> Self:
        """From rows of a book's `row`, its list of `terms` and their `weight`."""
        grouped = entries.explode("terms").drop_nulls().group_by("terms").agg("row", "weight").sort("terms").collect()
        rows, weights = (grouped[name].explode().drop_nulls().to_numpy() for name in ("row", "weight"))
        return cls(grouped["terms"].to_list(), offsets_of(grouped["row"].list.len().to_numpy()), rows, weights)

    def span(self, term: str, as_prefix: bool) -> slice:
        end = term + ("\U0010ffff" if as_prefix else "\0")
        return slice(self.offsets[bisect_left(self.terms, term)], self.offsets[bisect_left(self.terms, end)])


def _build(books: Sequence[Book]) -> dict[str, _Postings]:
    rows = pl.Series("row", [book.key for book in books], pl.Int32)

    def entries(texts: list[str], terms: pl.Expr, weight: float) -> pl.LazyFrame:
        frame = pl.LazyFrame([rows, pl.Series("text", texts, pl.String)])
        return frame.select("row", terms=terms, weight=pl.lit(weight, pl.Float32))

    listed, worded = (
        pl.col("text").replace("", None).str.split("\n"),
        pl.col("text").str.extract_all(WORD).list.unique(),
    )
    postings = {
        name: _Postings.of(entries(["\n".join(terms(book)) for book in books], listed, 1))
        for name, terms in FACETS.items()
    }
    fields = [entries([fold(text(book) or "") for book in books], worded, weight) for weight, text in _SEARCHED]
    return postings | {"word": _Postings.of(pl.concat(fields))}


@dataclass(frozen=True)
class Index:
    """A large part that is seldom rebuilt, and a small one for the books changed since."""

    settled: dict[str, _Postings] = field(default_factory=dict)
    recent: dict[str, _Postings] = field(default_factory=dict)
    is_recent: Mask = field(default_factory=lambda: np.zeros(0, bool))

    def updated(self, books: Sequence[Book], changed: Ints) -> "Index":
        is_recent = np.pad(self.is_recent, (0, len(books) - len(self.is_recent)))
        is_recent[changed] = True
        if not self.settled or is_recent.sum() > max(_LEAST_RECENT, len(books) // 50):
            return Index(_build(books), {}, np.zeros(len(books), bool))
        return Index(self.settled, _build([books[row] for row in np.flatnonzero(is_recent).tolist()]), is_recent)

    def find(self, name: str, term: str, as_prefix: bool = False) -> tuple[Ints, Floats]:
        """Rows, some perhaps twice, with the weight of the field that holds the term."""
        if not self.settled:
            return np.zeros(0, np.int32), np.zeros(0, np.float32)
        postings = self.settled[name]
        span = postings.span(term, as_prefix)
        rows, weights = postings.rows[span], postings.weights[span]
        if not self.recent:
            return rows, weights
        current, postings = ~self.is_recent[rows], self.recent[name]
        span = postings.span(term, as_prefix)
        return np.append(rows[current], postings.rows[span]), np.append(weights[current], postings.weights[span])
