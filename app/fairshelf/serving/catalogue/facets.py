"""Counts the works under each genre, tag and language, for an app's menus."""

from collections.abc import Callable, Iterable

import polars as pl
from typing_extensions import TypedDict

from fairshelf.domain.records import Book
from fairshelf.domain.text import fold, label
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf_model.arrays import Mask


class FacetValue(TypedDict):
    name: str
    count: int


class Facets(TypedDict):
    genres: list[FacetValue]
    tags: list[FacetValue]
    languages: list[FacetValue]


def count_facets(catalogue: Catalogue, works: Mask, editions: Mask, most: int) -> Facets:
    """Returns the commonest values among these works. Each count is what a list would hold with that filter added."""
    of_works = works[catalogue.work_of]

    def counted(facet: str, among: Mask, spelling: Callable[[Book, str], str]) -> list[FacetValue]:
        terms, rows = catalogue.index.entries(facet)
        pairs = pl.DataFrame({"term": terms, "row": rows, "work": catalogue.work_of[rows]}).filter(among[rows])
        totals = pairs.group_by("term").agg(pl.col("row").min(), count=pl.col("work").n_unique())
        commonest = totals.sort("count", "term", descending=[True, False]).head(most)
        return [{"name": spelling(catalogue.books[row], term), "count": count} for term, row, count in commonest.rows()]

    return {
        "genres": counted("genre", of_works, lambda book, term: _spelt(book.genres, label, term)),
        "tags": counted("tag", of_works & editions, lambda book, term: _spelt(book.tags, fold, term)),
        "languages": counted("language", of_works & editions, lambda _, code: code),
    }


def _spelt(names: Iterable[str], normalise: Callable[[str], str], term: str) -> str:
    return next(name for name in names if normalise(name) == term)
