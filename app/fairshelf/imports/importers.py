"""The importer for each kind of file."""

from collections.abc import Callable
from typing import Literal

from fairshelf.imports.books.importer import import_books
from fairshelf.imports.chunks import Observer
from fairshelf.imports.graph import import_graph
from fairshelf.imports.interactions.importer import import_interactions
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.summary import Summary
from fairshelf.store.database import Database

FileKind = Literal["books", "interactions", "graph"]

IMPORTERS: dict[FileKind, Callable[[Database, bytes, ImportOptions, Observer], Summary]] = {
    "books": import_books,
    "interactions": import_interactions,
    "graph": import_graph,
}
