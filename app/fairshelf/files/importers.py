"""The importer for each kind of file."""

from collections.abc import Callable
from typing import Literal

from fairshelf.files.books import import_books
from fairshelf.files.graph import import_graph
from fairshelf.files.interactions import import_interactions
from fairshelf.files.options import ImportOptions
from fairshelf.files.summary import Summary
from fairshelf.store.database import Database
from fairshelf_model.library import Progress

FileKind = Literal["books", "interactions", "graph"]

IMPORTERS: dict[FileKind, Callable[[Database, bytes, ImportOptions, Progress], Summary]] = {
    "books": import_books,
    "interactions": import_interactions,
    "graph": import_graph,
}
