"""Imports into a database and reads it back, in this process."""

import pytest

from fairshelf.imports.chunks import Observer
from fairshelf.imports.importers import IMPORTERS
from fairshelf.imports.options import ImportOptions
from fairshelf.store import books, histories

on_sqlite = pytest.mark.parametrize("new_url", ["sqlite"], indirect=True)
"""For a slow test of what no database affects."""


class Store:
    def __init__(self, database):
        self.database = database

    def load(self, kind, content, **options):
        content = content if isinstance(content, bytes) else content.encode()
        self.summary = IMPORTERS[kind](self.database, content, ImportOptions(**options), Observer())
        return self.summary.added, self.summary.updated, self.summary.unchanged

    def books(self):
        with self.database.read() as connection:
            return {book.book_id: book for book in books.changed_since(connection, -1)}

    def history(self, user_id):
        with self.database.read() as connection:
            return {entry.book_id: entry for entry in histories.entries_of(connection, user_id)}
