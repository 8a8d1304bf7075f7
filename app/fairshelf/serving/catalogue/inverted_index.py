"""An inverted index from terms (such as authors, series, genres, ISBNs and words) to the books that have them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from operator import attrgetter
from typing import Any, Self

import numpy as np
import polars as pl

from fairshelf.domain.isbns import core
from fairshelf.domain.people import credited_keys
from fairshelf.domain.records import Book
from fairshelf.domain.series import series_key, volumes_in_name
from fairshelf.domain.text import WORD, fold, label, language_code
from fairshelf_model.arrays import Floats, Ints, Mask, offsets_of

# For each facet, the book field that it reads, and a function from that field's value to its terms.
_FACETS: dict[str, tuple[str, Callable[[Any], Iterable[str]]]] = {
    "author": ("authors", credited_keys),
    "series": ("series", lambda name: [series_key(name)]),
    "other_series": ("other_series", lambda texts: [series_key(volumes_in_name(text)[0].series) for text in texts]),
    "genre": ("genres", partial(map, label)),
    "tag": ("tags", partial(map, fold)),
    "language": ("language", lambda language: [language_code(language)]),
    "isbn": ("isbns", partial(map, core)),
}
_SEARCHED: dict[str, tuple[float, Callable[[Any], str]]] = {
    "title": (4, str),
    "authors": (3, " ".join),
    "series": (3, str),
    "illustrators": (2, " ".join),
    "genres": (2, " ".join),
    "description": (1, str),
}
_DISTINCT_WORDS = pl.col("text").str.extract_all(WORD).list.unique()
_LEAST_RECENT = 1000


@dataclass(frozen=True)
class _Postings:
    terms: list[str]
    offsets: Ints
    rows: Ints
    weights: Floats

    @classmethod
    def of(cls, entries: pl.DataFrame) -> Self:
        """Builds the postings from a frame with the columns `row`, `term` and `weight`."""
        terms = entries["term"].unique().sort()
        codes = entries["term"].cast(pl.Enum(terms)).to_physical()
        order = codes.arg_sort()
        rows, weights = (entries[name].gather(order).to_numpy() for name in ("row", "weight"))
        return cls(terms.to_list(), offsets_of(np.bincount(codes.to_numpy())), rows, weights)

    def span(self, term: str, as_prefix: bool) -> slice:
        end = term + ("\U0010ffff" if as_prefix else "\0")
        return slice(self.offsets[bisect_left(self.terms, term)], self.offsets[bisect_left(self.terms, end)])


def _build(books: Sequence[Book]) -> dict[str, _Postings]:
    rows = pl.Series("row", [book.key for book in books], pl.Int32)

    def entries(name: str, text_of: Callable[[Any], str], terms: pl.Expr, weight: float) -> pl.DataFrame:
        """Lists the row, term and weight for each term of a field, tokenising each distinct value only once."""
        values: defaultdict[Any, int] = defaultdict(count().__next__)
        places = np.fromiter(map(values.__getitem__, map(attrgetter(name), books)), np.int32, len(books))
        texts = pl.Series("text", [text_of(value) if value else None for value in values], pl.String)
        listed = texts.to_frame().select(term=terms).to_series().gather(places)
        frame = pl.LazyFrame([rows, listed]).explode("term").drop_nulls()
        return frame.with_columns(weight=pl.lit(weight, pl.Float32)).collect()

    def facet(name: str, terms_of: Callable[[Any], Iterable[str]]) -> pl.DataFrame:
        return entries(name, lambda value: "\n".join(terms_of(value)), pl.col("text").str.split("\n"), 1)

    def searched(name: str, weight: float, text_of: Callable[[Any], str]) -> pl.DataFrame:
        return entries(name, lambda value: fold(text_of(value)), _DISTINCT_WORDS, weight)

    postings = {name: _Postings.of(facet(*source)) for name, source in _FACETS.items()}
    return postings | {"word": _Postings.of(pl.concat(searched(name, *how) for name, how in _SEARCHED.items()))}


@dataclass(frozen=True)
class Index:
    """An index in two segments: a large one that is seldom rebuilt, and a small one for the books changed since."""

    settled: dict[str, _Postings] = field(default_factory=dict)
    recent: dict[str, _Postings] = field(default_factory=dict)
    is_recent: Mask = field(default_factory=lambda: np.zeros(0, bool))

    def updated(self, books: Sequence[Book], changed: Ints) -> "Index":
        is_recent = np.pad(self.is_recent, (0, len(books) - len(self.is_recent)))
        is_recent[changed] = True
        if not self.settled or is_recent.sum() > max(_LEAST_RECENT, len(books) // 50):
            return Index(_build(books), {}, np.zeros(len(books), bool))
        return Index(self.settled, _build([books[row] for row in np.flatnonzero(is_recent).tolist()]), is_recent)

    def entries(self, name: str) -> tuple[pl.Series, Ints]:
        """Returns every pair of a term and a row that has it, as two columns."""
        terms = [pl.Series(dtype=pl.String)]
        rows: list[Ints] = [np.zeros(0, np.int32)]
        for segment, is_current in ((self.settled, ~self.is_recent), (self.recent, self.is_recent)):
            if segment:
                postings = segment[name]
                kept = is_current[postings.rows]
                places = np.repeat(np.arange(len(postings.terms)), np.diff(postings.offsets))
                terms.append(pl.Series(postings.terms, dtype=pl.String).gather(places[kept]))
                rows.append(postings.rows[kept])
        return pl.concat(terms), np.concatenate(rows)

    def find(self, name: str, term: str, as_prefix: bool = False) -> tuple[Ints, Floats]:
        """Returns the rows that have the term, possibly repeated, and the weight of the field that holds it in each."""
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
