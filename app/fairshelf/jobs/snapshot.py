"""Copies the store into arrays for training, so that no transaction stays open while a model trains."""

from typing import NamedTuple

import numpy as np

from fairshelf.common.errors import ConflictError
from fairshelf.domain.knowledge_graph import build_graphs, contents_of
from fairshelf.domain.records import Book
from fairshelf.domain.works import by_work, most_read_editions
from fairshelf.store import anonymous, books, histories, sql, triples
from fairshelf.store.database import Database
from fairshelf.store.schema import readers
from fairshelf.store.state import read_state
from fairshelf_model.library import Library


class Snapshot(NamedTuple):
    """The catalogue and the training data as they stood at one change number of the store."""

    change: int
    books: list[Book]
    has_catalogue: bool
    library: Library


def take_snapshot(database: Database) -> Snapshot:
    with database.snapshot() as connection:
        state = read_state(connection)
        catalogue = books.changed_since(connection, -1)
        reader_count = sql.next_key(connection, readers)
        interactions = histories.of_everyone(connection)
        work_of = np.array([book.work for book in catalogue], np.int32)
        loans = anonymous.read_all(connection, work_of)
        imported = triples.read_all(connection)
    if not catalogue:
        raise ConflictError("There are no books to learn from. Run `fairshelf import books FILE` first.")
    graphs = build_graphs(catalogue, imported)
    most_read = most_read_editions(interactions, work_of)
    contents = contents_of(catalogue, len(catalogue))
    library = Library(reader_count, by_work(interactions, work_of), *graphs, contents, loans, most_read)
    return Snapshot(state.change, catalogue, state.has_catalogue, library)
