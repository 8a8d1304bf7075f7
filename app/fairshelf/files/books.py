"""Imports a catalogue."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fairshelf.errors import explain
from fairshelf.files.summary import Summary
from fairshelf.files.table import LINE, read_table
from fairshelf.files.writing import in_chunks
from fairshelf.isbns import valid_isbn
from fairshelf.records import LIST_SEPARATOR, BookFields, BookRecord
from fairshelf.store import books
from fairshelf.store.database import Database
from fairshelf_model.library import Progress

_BOOKS_IN_CHUNK = 5000


def import_books(database: Database, path: Path, progress: Progress) -> Summary:
    table = read_table(path, ["book_id"], list(BookFields.model_fields))
    summary = Summary(ignored_columns=table.ignored)
    described: dict[str, dict[str, Any]] = {}
    bad_isbn_lines = []
    for cells in table.frame.iter_rows(named=True):
        line = cells.pop(LINE)
        # Real catalogues hold mistyped ISBNs, and a book is worth having without one.
        if cells.get("isbn") and not valid_isbn(cells["isbn"]):
            bad_isbn_lines.append(line)
            del cells["isbn"]
        try:
            fields = BookRecord.model_validate(_typed(cells)).model_dump(exclude_unset=True)
        except ValidationError as error:
            summary.refusals[line] = explain(error.errors()[0])
            continue
        book_id = fields.pop("book_id")
        if book_id in described:
            summary.unchanged += 1
        if described.setdefault(book_id, fields) != fields:
            summary.refusals[line] = f"book_id {book_id!r} is on an earlier line, with other details"
    summary.stop_if_refused()
    if bad_isbn_lines:
        summary.notes.append(
            f"{len(bad_isbn_lines):,} invalid ISBNs were left out, the first on line {bad_isbn_lines[0]}."
        )
    for connection, chunk in in_chunks(database, list(described.items()), _BOOKS_IN_CHUNK, progress):
        summary.include(books.describe(connection, dict(chunk)))
    return summary


def _typed(cells: dict[str, Any]) -> dict[str, Any]:
    for name in cells.keys() & books.LIST_FIELDS:
        cells[name] = [value for value in (cells[name] or "").split(LIST_SEPARATOR) if value.strip()]
    return {name: value for name, value in cells.items() if name != "hidden" or value is not None}
