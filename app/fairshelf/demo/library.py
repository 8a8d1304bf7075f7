"""The demo library: real books, whose genres and ages are model-labelled, and simulated readers."""

from importlib.resources import files

import numpy as np
import polars as pl

from fairshelf.common.settings import Settings
from fairshelf.demo.simulator import Habits, Simulation, simulate
from fairshelf.imports.books.importer import import_books
from fairshelf.imports.chunks import Observer
from fairshelf.imports.interactions.importer import import_interactions
from fairshelf.imports.options import ImportOptions
from fairshelf.store.migrations import open_database

EXAMPLE_BOOK = "because-of-winn-dixie"
_READERS = 1500


def demo_simulation() -> Simulation:
    books = pl.read_csv(files(__package__).joinpath("books.csv").read_bytes())
    slug = (
        pl.col("title")
        .str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(r"['\p{M}]", "")
        .str.replace_all("[^a-z0-9]+", "-")
    )
    books = books.select(slug.str.strip_chars("-").alias("book_id"), pl.all(), language=pl.lit("en"))
    return simulate(books, _READERS, np.random.default_rng(0), Habits(books_each=18, gathering=0.3))


def stock_demo(settings: Settings) -> str:
    """Fills an empty store with the demo library, and returns the id of a reader who makes a good example."""
    simulation = demo_simulation()
    stock(settings, simulation)
    reads = simulation.interactions
    fans = reads.filter(pl.len().over("user_id").is_between(10, 20), book_id=EXAMPLE_BOOK, rating=5)
    return str(fans["user_id"][0])


def stock(settings: Settings, simulation: Simulation) -> None:
    """Imports a simulation's books and interactions into the store."""
    database = open_database(settings)
    for importer, frame in ((import_books, simulation.books), (import_interactions, simulation.interactions)):
        importer(database, frame.write_csv().encode(), ImportOptions(), Observer())
    database.close()
