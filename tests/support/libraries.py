"""Simulated libraries as the arrays that the models take."""

import numpy as np
import polars as pl

from fairshelf.demo.simulator import Habits, made_up_books, simulate
from fairshelf.domain.knowledge_graph import build_graphs, contents_of
from fairshelf.domain.records import Book
from fairshelf_model.library import Interactions, Kind, Library


def simulated(books, readers, seed=0, **habits):
    random = np.random.default_rng(seed)
    return simulate(made_up_books(books, random), readers, random, Habits(**habits))


def library_of(simulation, metadata=True):
    """A book's or reader's row is the number in its id. The simulated dates are random, and are left out."""
    books = [
        Book(key, row["book_id"], 0, key, 0, authors=(row["authors"],), series=row["series"], genres=(row["genres"],))
        if metadata
        else Book(key, row["book_id"], 0, key, 0)
        for key, row in enumerate(simulation.books.iter_rows(named=True))
    ]
    rows = simulation.interactions.with_columns(pl.col("user_id", "book_id").str.extract(r"(\d+)").cast(pl.Int32))
    rows = rows.sort("user_id", "timestamp")
    interactions = Interactions(
        rows["user_id"].to_numpy(),
        rows["book_id"].to_numpy(),
        rows["rating"].to_numpy().astype(np.float32),
        np.full(len(rows), Kind.READ, np.int8),
        *np.full((2, len(rows)), np.nan),
    )
    return Library(len(simulation.true_biases), interactions, *build_graphs(books, []), contents_of(books, len(books)))
