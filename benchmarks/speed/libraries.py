"""The libraries that are timed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from benchmarks.common import DATA
from tests.support.libraries import simulated


@dataclass(frozen=True)
class Library:
    files: Callable
    """Given a folder to write in, the paths of the books and of the interactions."""
    readers: tuple[str, range]
    books: tuple[str, range]
    """Ids are a prefix and a number."""
    served: bool = True
    """Otherwise it is only imported and trained."""

    @property
    def is_goodbooks(self):
        return self.files is goodbooks_files

    def book(self, place):
        return f"{self.books[0]}{self.books[1][place]}"

    def reader(self, place):
        return f"{self.readers[0]}{self.readers[1][place]}"


def goodbooks_files(_):
    return DATA / "goodbooks/books.csv.gz", DATA / "goodbooks/ratings.csv.gz"


def simulated_files(book_count, awkward, folder):
    simulation = simulated(book_count, book_count // 2, books_each=23.5)
    books, reads = simulation.books, simulation.interactions
    if awkward:
        books = books.with_columns(tags=pl.lit("on-every-book"), publisher=pl.lit("The only publisher"))
        chosen = np.random.default_rng(0).choice(book_count, 20_000, replace=False)
        glutton = pl.DataFrame({"user_id": "glutton", "book_id": books["book_id"].gather(chosen), "rating": 4.0})
        reads = pl.concat([reads, glutton], how="diagonal")
    books.write_csv(folder / "books.csv")
    reads.write_csv(folder / "interactions.csv")
    return folder / "books.csv", folder / "interactions.csv"


def simulated_library(book_count, served, awkward=False):
    ids = ("reader-", range(book_count // 2)), ("book-", range(book_count))
    return Library(partial(simulated_files, book_count, awkward), *ids, served)


LIBRARIES = {
    "goodbooks": Library(goodbooks_files, ("", range(1, 53_425)), ("", range(1, 10_001))),
    "tenth": simulated_library(100_000, served=False),
    "awkward-tenth": simulated_library(100_000, served=False, awkward=True),
    "large": simulated_library(1_000_000, served=True),
}
