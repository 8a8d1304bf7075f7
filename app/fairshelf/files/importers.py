"""The importer for each kind of file."""

from collections.abc import Callable
from typing import Literal

from fairshelf.files.books import import_books
from fairshelf.files.graph import import_graph
from fairshelf.files.interactions import import_interactions
from fairshelf.files.options import ImportOptions
from fairshelf.files.summary import Summary
from fairshelf.files.writing import Observer
from fairshelf.store.database import Database

FileKind = Literal["books", "interactions", "graph"]

IMPORTERS: dict[FileKind, Callable[[Database, bytes, ImportOptions, Observer], Summary]] = {
    "books": import_books,
    "interactions": import_interactions,
    "graph": import_graph,
}
